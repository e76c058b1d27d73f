import struct
import threading
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import FuzzyID3Classifier, KNeighborsClassifier, TableKNNClassifier, load, save
from nearkin.jobs.upkeep import AddRequest, add

MARK = 5.0123456789  # A value within the column's range, that one row alone has.


@pytest.fixture
def flowers(nearkin, tables):
    """Two species with IDs, of which row 2 has no class; and the third species, apart."""
    table = tables["iris"].with_columns(id=pl.format("F{}x", pl.int_range(1, 151)))
    table[1, "class"], table[6, table.columns[0]] = None, MARK
    table[:100].write_csv("old.csv")
    table[100:].write_csv("new.csv")
    return table


@pytest.mark.parametrize("way", [["--plain"], ["-k", 5]], ids=["plain", "tuned"])
def test_rows_and_classes_come_and_go(nearkin, flowers, way):
    nearkin("fit", "old.csv", "--target", "class", "-o", "m", *way)
    added = nearkin("add", "m", "new.csv", "--json").json
    assert (added["added"], added["new_classes"]) == ([*range(101, 151)], ["virginica"])
    assert nearkin("evaluate", "m", "new.csv", "--json").json["score"] > 0.8
    assert "out of date" in nearkin("inspect", "m").out
    assert "F101x" in nearkin("explain", "m", "new.csv", "--row", 1).out

    def traces():
        held = Path("m").read_bytes()
        return [each in held for each in (b"F7x", struct.pack("d", MARK), b"versicolor")]

    assert traces() == [True] * 3
    assert "Removed 1 row (7), known as 'F7x'" in nearkin("remove", "m", "--id", "F7x").out
    gone = nearkin("remove", "m", "--rows", "1-3,51-99", 100, "--json").json
    assert (gone["removed"], gone["rows"]) == ([1, 3, *range(51, 101)], 96)
    assert gone["lost_classes"] == ["versicolor"]
    assert traces() == [False] * 3
    assert nearkin("remove", "m", "--rows", "F150x", "--json").json["removed"] == [150]
    again = nearkin("add", "m", "new.csv", "--max-rows", 60)
    assert "Added 50 rows (151-200)" in again.out
    assert "already held the ID of 49 rows" in again.err


def test_a_mistake_leaves_the_file_as_it_was(nearkin, flowers):
    nearkin("fit", "old.csv", "--target", "class", "-o", "m", "--plain")
    flowers[:1].with_columns(pl.lit(None).alias("class")).write_csv("blank.csv")
    save(FuzzyID3Classifier().fit([[0], [1]], [0, 1]), "tree")
    before = Path("m").read_bytes()
    for arguments, message in [
        (["remove", "m", "--rows", "1,2"], "no row 2"),
        (["remove", "m", "--rows", "90-200"], "no row 200"),
        (["remove", "m", "--rows", "1-100"], "every stored row"),
        (["remove", "m", "--id", "F1x", "--id", "nobody"], "ID 'nobody'"),
        (["remove", "m"], "--rows"),
        (["remove", "m", "3"], "--rows or --id"),
        (["remove", "tree", "--rows", "1"], "no stored rows"),
        (["add", "m", "blank.csv"], "nothing to add"),
        (["add", "m", "wine.csv"], "has no column"),
        (["add", "m", "new.csv", "--admit", "some"], "misclassified"),
        (["add", "m", "new.csv", "-o", "old.csv"], "named like a table"),
    ]:
        assert message in nearkin(*arguments, status=2).error
    nearkin("add", "m", "new.csv", "--admit", "misclassified", "-o", "other")
    assert Path("m").read_bytes() == before
    assert 99 < load("other").n_samples_fit_ < 125


def test_adds_at_once_lose_no_row_of_a_model_saved_from_python(nearkin):
    save(KNeighborsClassifier(1).fit([[0.0]], [0]), "m")
    for label in range(1, 7):
        Path(f"{label}.csv").write_text(f"x0,target\n{label}.0,{label}\n{label}.1,{label}\n")
    requests = [AddRequest(Path("m"), Path(f"{label}.csv")) for label in range(1, 7)]
    threads = [threading.Thread(target=add, args=(request,)) for request in requests]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert load("m").predict(np.arange(7)[:, None]).tolist() == [*range(7)]
    assert load("m").n_samples_fit_ == 13


@pytest.mark.parametrize(("word", "removed"), [("002", [3, 4]), ("1-2", [5]), ("2", [2])])
def test_an_id_that_no_row_number_is_spelt_like_is_not_taken_for_one(nearkin, word, removed):
    model = TableKNNClassifier(1).fit(
        np.eye(5), [0, 1] * 2 + [0], ids=["003", "001", "002", "002", "1-2"]
    )
    save(model, "m")
    change = nearkin("remove", "m", "--rows", word, "--json").json
    assert (change["removed"], len(change["removed_ids"])) == (removed, 1)


@pytest.mark.parametrize(("first", "word", "removed"), [(5001, 5003, [3]), (2, 3, [3])])
def test_a_number_is_an_id_only_where_no_row_could_have_it(nearkin, tables, first, word, removed):
    tables["iris"].with_row_index("id", first).write_csv("named.csv")
    nearkin("fit", "named.csv", "--plain", "-o", "m")
    assert nearkin("remove", "m", "--rows", word, "--json").json["removed"] == removed
