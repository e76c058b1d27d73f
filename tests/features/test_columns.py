import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin.errors import InputError
from nearkin.features.columns import read_training

TABLE = {
    "size": [1.5, None, 3.0],
    "colour": ["red", "blue", None],
    "sold": [dt.datetime(1970, 1, 2), None, dt.datetime(1970, 1, 1, 0, 1)],
    "new": [True, False, True],
}


@pytest.mark.parametrize(
    "frame", [pl.DataFrame(TABLE), pd.DataFrame(TABLE), pd.DataFrame(TABLE).convert_dtypes()]
)
def test_every_kind_of_frame_gives_the_same_cells(frame):
    columns, cells = read_training(frame)
    assert columns.kinds() == ["number", "category", "date", "category"]
    expected = [[1.5, 1, 86400, 1], [np.nan, 0, np.nan, 0], [3, np.nan, 60, 1]]
    np.testing.assert_array_equal(cells, expected)
    assert columns.values(cells, 1) == {
        "size": None,
        "colour": "blue",
        "sold": None,
        "new": "False",
    }


def test_whole_number_levels_match_once_pandas_makes_them_floats():
    columns, _ = read_training(pd.DataFrame({"ward": pd.Categorical([7, 12])}))
    cells = columns.cells(pd.DataFrame({"ward": [7.0, np.nan, 3.0]}), "model")
    np.testing.assert_array_equal(cells[:, 0], [1, np.nan, -1])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="colour"), "needs 'colour'"),
        (lambda frame: frame.assign(size="big"), "'size' held numbers"),
        (lambda frame: frame.assign(size=np.inf), "'size' holds inf"),
    ],
)
def test_an_unreadable_query_column_is_named(change, message):
    columns, _ = read_training(pd.DataFrame(TABLE))
    with pytest.raises(InputError, match=message):
        columns.cells(change(pd.DataFrame(TABLE)), "model")
