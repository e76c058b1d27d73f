import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearkin
from nearkin import AutoKNNClassifier
from nearkin.cli import main


@pytest.fixture(scope="module")
def sorted_by_class():
    noise = np.random.default_rng(0).normal(size=(60, 2))
    frame = pd.DataFrame({"Id": range(100, 160), "u": noise[:, 0], "v": noise[:, 1]})
    return frame, np.repeat(["a", "b"], 30)


def test_an_id_column_does_not_inflate_the_score(sorted_by_class):
    model = AutoKNNClassifier().fit(*sorted_by_class)
    assert model.score_ < 0.7
    assert model.feature_kinds_ == ["id", "number", "number"]
    assert model.feature_importances_[0] == 0
    assert AutoKNNClassifier(id_columns=[]).fit(*sorted_by_class).score_ > 0.9


def test_ids_name_the_stored_rows_and_queries_need_none(sorted_by_class, tmp_path, capsys):
    X, y = sorted_by_class
    X = X.assign(Id=[f"P{n}" for n in X["Id"]])
    model = AutoKNNClassifier().fit(X[:-1], y[:-1]).add(X[-1:], y[-1:])
    assert model.row_ids_.tolist() == X["Id"].tolist()
    assert set(model.explain(X[:1])[0].neighbors[0].values) == {"u", "v"}
    for queries in (X[["v", "u"]], X.to_numpy(), pl.DataFrame(X.to_dict("list"))):
        assert (model.predict_proba(queries) == model.predict_proba(X)).all()
    nearkin.save(model, tmp_path / "m.nearkin")
    X.to_csv(tmp_path / "new.csv", index=False)
    assert not main(["predict", str(tmp_path / "m.nearkin"), str(tmp_path / "new.csv")])
    assert capsys.readouterr().out.splitlines()[1].startswith("P100,")
    assert not main(["inspect", str(tmp_path / "m.nearkin")])


def test_a_code_that_lost_its_leading_zero_is_still_known():
    X = pd.DataFrame({"zip": ["02134", "94110", "10001"] * 8})
    model = AutoKNNClassifier().fit(X, ["east", "west", "city"] * 8)
    assert model.predict(pd.DataFrame({"zip": [2134, 94110]})).tolist() == ["east", "west"]
