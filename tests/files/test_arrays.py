from datetime import date, datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.files.options import ReadOptions
from nearkin.files.table import read_table

VECTORS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)
LABELS = ["cat", "dog"] * 6


def test_parquet_types_become_kinds_and_vectors_become_columns(tmp_path):
    columns = {
        "day": [date(2024, 1, day) for day in range(1, 13)],
        "price": [Decimal("1.25"), None] * 6,
        "member": [True, False, False] * 4,
        "v": VECTORS.tolist(),
        "class": pl.Series(LABELS, dtype=pl.Categorical),
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "table.parquet")
    table = read_table(path)
    assert table.frame.row(0) == (datetime(2024, 1, 1), 1.25, "true", *VECTORS[0], "cat")
    assert table.features == ["day", "price", "member", "v 1", "v 2", "v 3"]


@pytest.mark.parametrize("header", ["", "animal\n", None])
def test_npy_with_labels_as_text_or_as_an_array(tmp_path, saved, header):
    np.save(path := tmp_path / "vectors.npy", VECTORS.astype(">f4", order="F"))
    if header is None:
        np.save(labels := tmp_path / "labels.npy", LABELS)
    else:
        labels = saved(header + "\n".join(LABELS), "labels.txt")
    table = read_table(path, ReadOptions(labels=labels))
    assert np.array_equal(table.frame[table.features].to_numpy(), VECTORS)
    assert table.frame[table.target.name].to_list() == LABELS


def test_labels_must_match_the_rows(tmp_path, saved):
    np.save(path := tmp_path / "vectors.npy", VECTORS)
    with pytest.raises(InputError, match=r"2 labels.*12 rows"):
        read_table(path, ReadOptions(labels=saved("cat\ndog\n")))


def test_python_objects_are_never_loaded(tmp_path):
    np.save(path := tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="Python objects"):
        read_table(path)
