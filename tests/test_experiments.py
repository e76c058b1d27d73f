import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_iris_by_row_number(example):
    out = example("iris_by_row_number.py")
    assert "Right of 50: 48 48 49 49 48 49 48 47 48 47 47 47 47 47 48\n" in out
    assert "Fuzzy ID3: 97% of training rows, 96% of test rows, 17 rules" in out


def test_naive_bayes_knn_and_svm(example):
    out = example("bayes_knn_svm.py")
    assert "wine, right of 45: 42 35 37 44 45\n" in out
    assert "iris, right of 38: 38 37 37 37 37\n" in out
    assert "cancer, right of 143: 134 134 134 136 138\n" in out


def test_employment_is_labelled_synthetic_and_shows_no_real_difference(example):
    *lines, weights = example("employment.py").splitlines()
    assert lines == [
        "Synthetic grades",
        "plain 5-NN: 83 of 100",
        "feature weights: 84 of 100",
        "mean distance: 84 of 100",
        "Real differences: none",
    ]
    assert weights.split(", ")[-1].startswith("final project")


def test_employment_as_one_command(example, capsys):
    Path("iris.csv").write_text("mine")
    example("write_tables.py")
    options = "--scale minmax --split every:3 --methods knn,leave_one_out,mean_distance --csv f.csv"
    assert main(["compare", "employment-synthetic.csv", *options.split()]) == 0
    assert pl.read_csv("f.csv")["score"].to_list() == pytest.approx([0.83, 0.84, 0.84])
    assert Path("iris.csv").read_text() == "mine"


def test_the_examples_that_take_a_file(example):
    random = np.random.default_rng(0)
    traits = ["Reliability", "Psychoticism", "Nervousness", "Character", "Age"]
    grades = ["ssc_p", "hsc_p", "degree_p", "etest_p", "mba_p"]
    table = pl.DataFrame(random.random((300, 10)), traits + grades).with_columns(
        pl.Series("Sleep quality", random.choice(4, 300, p=[0.05, 0.1, 0.1, 0.75])),
        Sex=random.choice(["male", "female"], 300),
        status=pl.col("ssc_p") > 0.5,
    )
    table.write_csv("table.csv")
    assert example("sleep_quality.py", "table.csv").count("(no skill)") == 6
    assert "Weights: ssc_p" in example("employment.py", "table.csv")
