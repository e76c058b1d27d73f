"""Every release must open the models in released/. Its make.py says what they were fitted on."""

import os
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.cli import main

FOLDER = Path(__file__).with_name("released")
MODELS = sorted(FOLDER.glob("*.nearkin"))
SIZES, CLASSES = np.array([0.2, 10.1, 19.7]), ["small", "medium", "large"]
ARRAY = np.column_stack([SIZES, SIZES])
FRAME = pl.DataFrame(
    {
        **dict.fromkeys(["size", "weight", "texture_mean"], SIZES),
        "shape_area": [None, *SIZES[1:]],
        "color": ["red", "blue", "red"],
        "town": ["town 0", "town 1", "town 2"],
        "seen": [date(2020, 1, 9)] * 3,
        "note": [f"a {animal} was seen" for animal in ("mouse", "sheep", "whale")],
    }
)

# Each child of this process starts with no module of nearkin's, and may read only its own file.
LOAD_EACH = """
import os, sys
import narwhals.stable.v2, numba, sklearn.neighbors

def watch(event, arguments):
    place = str(arguments[0]) if arguments else ""
    is_read = event in ("open", "os.listdir", "os.scandir") and "made-up-shards" in place
    if is_read or event.startswith(("socket.", "subprocess.", "os.system")):
        print(path, event, place, flush=True)

for path in sys.argv[1:]:
    if not os.fork():
        sys.addaudithook(watch)
        import nearkin
        nearkin.load(path)
        print("loaded", "distributed" in sys.modules, flush=True)
        os._exit(0)
    os.wait()
"""


def test_there_is_a_model_of_every_estimator():
    estimators = {name for name in nearkin.__all__ if hasattr(getattr(nearkin, name), "fit")}
    kinds = {type(nearkin.load(path)).__name__ for path in MODELS}
    assert kinds == estimators - {"TextVectorizer"}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It forks.")
def test_each_loads_in_a_fresh_process_and_touches_nothing_else():
    run = subprocess.run([sys.executable, "-c", LOAD_EACH, *MODELS], capture_output=True, text=True)
    assert run.stdout.splitlines() == ["loaded False"] * len(MODELS), run.stderr


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_each_gives_the_right_answers(path):
    model = nearkin.load(path)
    if path.stem.startswith("sharded"):  # Its rows are not in the file.
        assert (model.n_samples_fit_, model.classes_.tolist()) == (90, sorted(CLASSES))
        return
    is_named = hasattr(model, "feature_names_in_")
    queries = FRAME if is_named else ARRAY
    if not hasattr(model, "predict"):
        assert (model.kneighbors(queries)[1] % 3 == [[0], [1], [2]]).all()
    elif hasattr(model, "classes_"):
        assert model.predict(queries).tolist() == CLASSES
    else:
        assert model.predict(queries) == pytest.approx(2 * SIZES, abs=2)


@pytest.mark.parametrize(
    "name", ["fit", "fit-plain", "reduce", "remove", "auto-text", "two-stage", "fuzzy-id3"]
)
def test_the_commands_open_them(name, tmp_path, capsys):
    FRAME.write_csv(new := tmp_path / "new.csv")
    assert main(["predict", str(FOLDER / f"{name}.nearkin"), str(new)]) == 0
    assert pl.read_csv(capsys.readouterr().out.encode())["prediction"].to_list() == CLASSES


@pytest.mark.parametrize("name", ["remove", "table-changed", "auto-changed"])
def test_removed_rows_and_ignored_columns_are_not_in_the_file(name):
    contents = (FOLDER / f"{name}.nearkin").read_bytes()

    def holds(text):
        return f'"{text}"'.encode() in contents or text.encode("utf-32-le") + bytes(4) in contents

    assert holds("R2")
    assert not any(map(holds, ["R3", "R4", "R5", "hidden"]))


@pytest.mark.parametrize(("name", "rows"), [("olp", 0), ("fuzzy-id3", 0), ("sharded-folder", 90)])
def test_inspect_takes_a_model_that_holds_no_rows(name, rows, capsys):
    assert main(["inspect", str(FOLDER / f"{name}.nearkin")]) == 0
    assert f"stores {rows} rows" in capsys.readouterr().out
