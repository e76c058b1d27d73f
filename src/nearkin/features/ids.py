"""A frame's columns that name its rows. A file sorted by class gives the class away by them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from nearkin.files.id_names import named_as_id, named_as_serial

_FEWEST_ROWS = 20
_SAMPLE = 2000
_DISTINCT = 0.97


def id_columns_of(frame: Any) -> list[str]:
    """Return the columns that are named as IDs and differ in every row, if others are left."""
    named = [name for name in frame.columns if named_as_id(name) or named_as_serial(name)]
    if not named or len(frame) < _FEWEST_ROWS:
        return []
    sample = frame[:, named].gather_every(max(len(frame) // _SAMPLE, 1))
    found = [name for name in named if _identifies(sample.get_column(name).drop_nulls())]
    return found if len(found) < len(frame.columns) else []


def _identifies(values: Any) -> bool:
    is_whole = values.dtype.is_float() and (np.asarray(values.to_numpy(), float) % 1 == 0).all()
    suits = is_whole or values.dtype.is_integer() or values.dtype in (nw.String, nw.Categorical)
    return bool(suits and values.n_unique() >= max(_DISTINCT * len(values), _FEWEST_ROWS))
