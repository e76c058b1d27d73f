import pandas as pd
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.files.table import read_table


def test_files_are_one_table_in_the_order_of_their_numbers(tmp_path):
    pl.DataFrame({"x": [1.5], "class": ["b"]}).write_parquet(tmp_path / "part.10.parquet")
    pl.DataFrame({"class": ["a", "a"], "x": [7, 8]}).write_parquet(tmp_path / "part.2.parquet")
    pl.DataFrame({"other": []}).write_parquet(tmp_path / "part.3.parquet")
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "part.4.csv").write_text("x,class\n3,c\n")
    table = read_table(tmp_path)
    assert table.frame.to_dict(as_series=False) == {"class": ["a", "a", "b"], "x": [7, 8, 1.5]}
    assert "'part.4.csv'" in table.notes[0]


def test_subfolders_give_their_keys_and_a_saved_index_is_dropped(tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "class": ["a b", "c/d", "a b"]}, [5, 3, 9])
    frame.to_parquet(tmp_path, partition_cols=["class"])
    assert read_table(tmp_path).frame.rows() == [(1.5, "a b"), (3.5, "a b"), (2.5, "c/d")]


def test_files_with_other_columns_are_refused(tmp_path):
    pl.DataFrame({"x": [1], "class": ["a"]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"class": ["b"]}).write_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"'2\.parquet' has 'x'"):
        read_table(tmp_path)
