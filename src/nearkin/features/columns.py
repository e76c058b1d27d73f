"""Frames, arrays and sparse matrices as cells: one float for each value, NaN where it is missing.

A category's cell is its level's number, or -1 for a level that training never saw. A date's cell is
seconds since 1970.
"""

import datetime as dt
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from nearkin.errors import InputError
from nearkin.features.values import as_numbers, as_seconds, as_texts, kind_of
from nearkin.stored import are_distinct, are_texts, require, stored

Cells = Any  # A C-ordered float32 or float64 array, or a CSR matrix.

_LARGEST = 1e150  # Squares of anything larger overflow.
_DENSE_COLUMNS = 256  # A sparse matrix this narrow is an ordinary table.
_EPOCH = dt.datetime(1970, 1, 1)
_TRUTH = {"True": ("true", "TRUE", "1"), "False": ("false", "FALSE", "0")}


@stored("auto.categories")
@dataclass(frozen=True)
class Categories:
    """The levels of one nominal column, as text, in the order of their numbers."""

    column: int
    levels: NDArray[np.object_]

    def check_loaded(self) -> None:
        require(are_texts(self.levels), "a column's levels are not a list of text")

    @cached_property
    def _numbers(self) -> dict[str, int]:
        known = {level: number for number, level in enumerate(self.levels)}
        if known.keys() <= _TRUTH.keys():
            known |= {other: known[level] for level in known for other in _TRUTH[level]}
        # pandas reads the postcode 02134 as a number.
        padded = [level for level in known if level.startswith("0") and level.isdecimal()]
        return {level.lstrip("0") or "0": known[level] for level in padded} | known

    def cells(self, texts: list[str | None]) -> list[float]:
        """Return the cell of each text."""
        known = self._numbers
        return [np.nan if text is None else known.get(text, -1) for text in texts]

    def forgetting(self, gone: NDArray[Any], kept: NDArray[Any]) -> "Categories":
        """Erase the levels that the cells `gone` hold and those `kept` do not."""
        lost = gone[(gone >= 0) & ~np.isin(gone, kept)].astype(np.intp)
        if not len(lost) or set(self.levels) <= _TRUTH.keys():
            return self
        return replace(self, levels=erased(self.levels, lost))


def erased(words: NDArray[np.object_], places: NDArray[np.intp]) -> NDArray[np.object_]:
    """Put marks that no query holds at these places. The other words keep their numbers."""
    words = words.copy()
    words[places] = [f"\0{place}" for place in places]
    return words


@stored("auto.columns")
@dataclass(frozen=True)
class Columns:
    """The columns that a model was trained on. Those not listed as otherwise hold numbers."""

    count: int
    names: NDArray[np.object_] | None
    categories: tuple[Categories, ...]
    dates: tuple[int, ...]
    is_sparse: bool
    ids: tuple[int, ...] = ()  # Their cells are all 0, and queries need not have them.

    def __post_init__(self) -> None:
        special = [*self.dates, *self.ids, *(each.column for each in self.categories)]
        named = self.count if self.names is None else len(self.names)
        if named != self.count or not all(0 <= column < self.count for column in special):
            raise ValueError("the columns' names or kinds do not fit their number")

    def check_loaded(self) -> None:
        special = [*self.dates, *(each.column for each in self.categories)]
        require(self.count > 0 and len(set(special)) == len(special), "a column has two kinds")
        require(self.names is None or are_distinct(self.names), "the columns' names repeat")
        require(not (self.is_sparse and special), "sparse rows hold only numbers")

    def check_cells(self, cells: Cells) -> None:
        """Refuse stored rows that these columns could not have read."""
        is_table = cells.shape[1:] == (self.count,) and cells.dtype in (np.float32, np.float64)
        require(is_table and sparse.issparse(cells) == self.is_sparse, "the rows do not fit")
        for each in self.categories:
            codes = cells[:, each.column]
            outside = (codes < -1) | (codes >= max(len(each.levels), 1))
            require(not outside.any(), "a cell holds no level of its column")

    @property
    def width(self) -> int:
        """The number of cells in a row."""
        return self.count

    def name(self, column: int) -> str:
        """Return the column's own name, or x0, x1 and so on."""
        return f"x{column}" if self.names is None else str(self.names[column])

    def kinds(self) -> list[str]:
        """Return "number", "category", "date" or "id" for each column."""
        special = {each.column: "category" for each in self.categories}
        special |= dict.fromkeys(self.dates, "date") | dict.fromkeys(self.ids, "id")
        return [special.get(column, "number") for column in range(self.count)]

    def cells(self, X: Any, owner: str) -> Cells:
        """Read queries as the training rows were read: by name where both have names."""
        source = _open(X, fewest_rows=0)
        names = _names(source)
        if self.names is not None and names is not None:
            source = _pick(_zeroed(source, [self.name(c) for c in self.ids]), list(self.names))
        elif source.shape[1] != self.count:
            raise InputError(
                f"X has {source.shape[1]} features, but {owner} is expecting {self.count} "
                "features as input. Pass the columns that it was trained on."
            )
        if sparse.issparse(source):
            if self.is_sparse:
                return _checked(source, self)
            source = source.toarray()
        if self.ids and names is None:
            source = np.array(source.to_numpy() if _is_frame(source) else source)
            source[:, self.ids] = 0
        cells = _read(source, self, dict(_irregular(source, self.kinds())), copy=False)
        return _checked(sparse.csr_matrix(cells), self) if self.is_sparse else cells

    def forgetting(self, cells: Cells, gone: NDArray[Any], kept: NDArray[Any]) -> "Columns":
        """Erase the levels that only the rows `gone` of these cells have."""
        categories = tuple(
            each.forgetting(cells[gone, each.column], cells[kept, each.column])
            for each in self.categories
        )
        return replace(self, categories=categories)

    def values(self, cells: Cells, row: int) -> dict[str, Any]:
        """Return a row as the user gave it, with None where missing. Sparse rows omit zeros."""
        if sparse.issparse(cells):
            line = cells[[row]]
            return {self.name(c): float(v) for c, v in zip(line.indices, line.data, strict=True)}
        # Going through text drops the false digits that widening a float32 would add.
        shown: list[Any] = [None if np.isnan(cell) else float(str(cell)) for cell in cells[row]]
        for each in self.categories:
            if (cell := shown[each.column]) is not None:
                shown[each.column] = each.levels[int(cell)] if cell >= 0 else "(new)"
        for column in self.dates:
            if shown[column] is not None:
                with suppress(OverflowError):  # NumPy's dates go on past the year 9999.
                    shown[column] = _EPOCH + dt.timedelta(seconds=shown[column])
        return {self.name(c): value for c, value in enumerate(shown) if c not in self.ids}


def read_training(X: Any, ids: Sequence[str] = ()) -> tuple[Columns, Cells]:
    """Find the kind of each column, and return cells that share no memory with `X`.

    The columns named in `ids` are left out of the distance.
    """
    source = _zeroed(_open(X, fewest_rows=1), ids)
    if sparse.issparse(source):
        if source.shape[1] > _DENSE_COLUMNS:
            columns = Columns(source.shape[1], None, (), (), is_sparse=True)
            return columns, _checked(source, columns)
        source = source.toarray()
    irregular = dict(_irregular(source, None))
    categories, dates = [], []
    for column, (values, is_nominal) in irregular.items():
        kind = "category" if is_nominal else kind_of(values, text_may_count=not _is_frame(source))
        if kind == "category":
            levels = sorted({text for text in as_texts(values) if text is not None})
            categories.append(Categories(column, np.array(levels, dtype=object)))
        elif kind == "date":
            dates.append(column)
    names = _names(source)
    named = None if names is None else np.array(names, dtype=object)
    places = tuple(place for place, name in enumerate(names or ()) if name in ids)
    columns = Columns(source.shape[1], named, tuple(categories), tuple(dates), False, places)
    return columns, _read(source, columns, irregular, copy=True)


def _is_frame(source: Any) -> bool:
    return isinstance(source, nw.DataFrame)


def _open(X: Any, fewest_rows: int) -> Any:
    try:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise InputError("Two columns have the same name. Rename one of them.") from None
    if _is_frame(frame):
        if frame.shape[0] < fewest_rows or not frame.shape[1]:
            raise InputError(f"The table has shape {frame.shape}. Pass some rows and columns.")
        return frame
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # NumPy would turn the numbers beside text into text.
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    return check_array(
        X, accept_sparse="csr", dtype=None, ensure_all_finite=False, ensure_min_samples=fewest_rows
    )


def _names(source: Any) -> list[str] | None:
    names: list[Any] = source.columns if _is_frame(source) else [None]
    return names if all(isinstance(name, str) for name in names) else None


def _zeroed(frame: Any, names: Sequence[str]) -> Any:
    return frame.with_columns(*(nw.lit(0.0).alias(name) for name in names)) if names else frame


def _pick(frame: Any, wanted: list[str]) -> Any:
    if (names := frame.columns) == wanted:
        return frame
    present = set(names)
    if absent := [name for name in wanted if name not in present]:
        listed = ", ".join(map(repr, absent[:5])) + (" and more" if len(absent) > 5 else "")
        raise InputError(f"The model needs {listed}, which the rows lack. Add what is missing.")
    return frame[:, wanted]


def _irregular(source: Any, kinds: list[str] | None) -> Iterator[tuple[int, tuple[Any, bool]]]:
    """Yield each column that is not plain numbers: its values, and whether it must be nominal."""
    if not _is_frame(source):
        for column in range(source.shape[1]) if source.dtype.kind not in "biuf" or kinds else ():
            if source.dtype.kind not in "biuf" or (kinds and kinds[column] != "number"):
                yield column, (source[:, column], False)
        return
    for column, (name, dtype) in enumerate(source.schema.items()):
        if dtype.is_numeric() and (kinds is None or kinds[column] in ("number", "id")):
            continue
        series = source.get_column(name)
        if dtype == nw.Datetime and dtype.time_zone:
            series = series.dt.replace_time_zone(None)  # Daily habits follow the local clock.
        is_time = dtype in (nw.Datetime, nw.Date, nw.Duration)
        values = series.to_numpy() if is_time else np.fromiter(series.to_list(), object)
        yield column, (values, dtype in (nw.Categorical, nw.Enum, nw.Boolean))


def _read(source: Any, columns: Columns, irregular: dict[int, Any], copy: bool) -> Cells:
    if not irregular:
        table = source.to_numpy() if _is_frame(source) else source
        if table.dtype.kind in "biuf":
            dtype = np.float32 if np.can_cast(table.dtype, np.float32) else np.float64
            return _checked(np.array(table, dtype, order="C", copy=copy or None), columns)
    cells = np.empty(source.shape)
    if plain := [column for column in range(columns.count) if column not in irregular]:
        part = source[:, plain]
        cells[:, plain] = (
            part.select(nw.all().cast(nw.Float64)).to_numpy() if _needs_cast(part) else part
        )
    categories = {each.column: each for each in columns.categories}
    for column, (values, _) in irregular.items():
        try:
            if column in categories:
                cells[:, column] = categories[column].cells(as_texts(values))
            else:
                cells[:, column] = (as_seconds if column in columns.dates else as_numbers)(values)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {columns.name(column)!r} held {columns.kinds()[column]}s in training, "
                f"but cannot be read so here ({error}). Correct it, or leave such cells empty."
            ) from None
    return _checked(cells, columns)


def _needs_cast(part: Any) -> bool:
    """Nullable and decimal columns come out of a frame as objects."""
    return _is_frame(part) and part.head(1).to_numpy().dtype == object


def _checked(cells: Cells, columns: Columns) -> Cells:
    """Refuse what has no distance. A sparse matrix comes back as a tidy copy."""
    if sparse.issparse(cells):
        cells = sparse.csr_matrix(cells, dtype=np.result_type(cells.dtype, np.float32), copy=True)
        cells.sum_duplicates()
        cells.data[np.isnan(cells.data)] = 0
        cells.eliminate_zeros()
    values = cells.data if sparse.issparse(cells) else cells.ravel()
    if values.size:
        for value in (float(np.fmin.reduce(values)), float(np.fmax.reduce(values))):
            if abs(value) > _LARGEST:
                place = int(np.argmax(values == value))
                column = cells.indices[place] if sparse.issparse(cells) else place % columns.count
                raise InputError(
                    f"Column {columns.name(column)!r} holds {value}, which is infinite or too "
                    "large to measure. Correct it, or leave such cells empty."
                )
    return cells
