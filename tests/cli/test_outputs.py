"""No output may take the place of an input."""

from pathlib import Path

import numpy as np


def test_a_file_of_a_parquet_folder_is_an_input(nearkin, tables):
    Path("rows").mkdir()
    tables["iris"].write_parquet("rows/part.parquet")
    nearkin("fit", "iris.csv", "--plain")
    run = nearkin("predict", "iris.nearkin", "rows", "-o", "rows/part.parquet", status=2)
    assert "is an input" in run.error


def test_the_labels_are_an_input_of_add(nearkin):
    np.save("rows.npy", np.random.default_rng(0).random((20, 2)))
    Path("labels").write_text("a\nb\n" * 10)
    nearkin("fit", "rows.npy", "--labels", "labels", "--plain")
    run = nearkin("add", "rows.nearkin", "rows.npy", "--labels", "labels", "-o", "labels", status=2)
    assert "is an input" in run.error


def test_a_link_to_itself_is_no_crash(nearkin):
    Path("loop.nearkin").symlink_to("loop.nearkin")
    assert "symbolic links" in nearkin("add", "loop.nearkin", "iris.csv", status=2).error
    nearkin("fit", "iris.csv", "--plain", "-o", "loop.nearkin")
    assert nearkin("inspect", "loop.nearkin", "--json").json["rows"] == 150
