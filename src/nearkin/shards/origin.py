"""What a model file keeps in place of its shards: their checksum, and where to read them."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nearkin.errors import InputError
from nearkin.files.wording import counted
from nearkin.shards.blocks import Blocks
from nearkin.shards.cluster import is_dask
from nearkin.stored import stored


class Source(ABC):
    """Files from which the blocks can be read again. Subclasses are stored dataclasses."""

    @property
    @abstractmethod
    def place(self) -> str:
        """Where the files are, for messages."""

    @abstractmethod
    def read(self, client: Any) -> Blocks:
        """Have the workers read the files."""


@stored("shards.origin")
@dataclass(frozen=True)
class Origin:
    """The rows that a model was fitted on."""

    rows: int
    digest: str
    source: Source | None

    @classmethod
    def of(cls, blocks: Blocks, source: Source | None) -> "Origin":
        """Take note of these blocks."""
        return cls(len(blocks), blocks.digest, source)

    def read(self, client: Any) -> Blocks:
        """Read the rows again, from the files that they first came from."""
        if self.source is None:
            raise InputError(
                "This model's rows are not in its file, and did not come straight from Parquet "
                "files. Call nearkin.attach(model, X, y) with the data that it was fitted on."
            )
        return self.checked(self.source.read(client), f" in {self.source.place}")

    def checked(self, blocks: Blocks, where: str = "") -> Blocks:
        """Return the blocks if they hold these very rows."""
        if (len(blocks), blocks.digest) != (self.rows, self.digest):
            change = f"they had {counted(self.rows, 'row')} and now have {len(blocks):,}"
            raise changed(where, change if len(blocks) != self.rows else "some values differ")
        return blocks


def changed(where: str, how: str) -> InputError:
    """The error for shards that are no longer those that the model was fitted on."""
    return InputError(
        f"The shards{where} have changed since the model was fitted: {how}. "
        "Put them back, or fit it again."
    )


@stored("shards.parquet_columns")
@dataclass(frozen=True)
class ParquetColumns(Source):
    """Columns of `dask.dataframe.read_parquet(path)`. A series goes by one name, not a tuple."""

    path: str
    columns: dict[str, str | tuple[str, ...]]

    def __post_init__(self) -> None:
        if not _is_local(self.path):  # Opening a model must not send a request anywhere.
            raise ValueError("the shards are not on a file system")

    @classmethod
    def behind(cls, **collections: Any) -> "ParquetColumns | None":
        """Return where the collections come from, if all are plain columns of one local path."""
        paths: set[str] = set()
        columns = {}
        for name, values in collections.items():
            if values is None:
                continue
            if (path := _parquet_path(values)) is None:
                return None
            paths.add(path)
            columns[name] = values.name if values.ndim == 1 else tuple(values.columns)
        if len(paths) != 1 or not _is_local(path := paths.pop()):
            return None
        return cls(str(Path(path).expanduser().absolute()), columns)

    @property
    def place(self) -> str:
        return self.path

    def read(self, client: Any) -> Blocks:
        import dask.dataframe as dd

        try:
            frame = dd.read_parquet(self.path)
            wanted = {n: c if isinstance(c, str) else list(c) for n, c in self.columns.items()}
            return Blocks.of(client, **{name: frame[each] for name, each in wanted.items()})
        except (OSError, KeyError) as error:
            raise changed(f" in {self.path}", f"they cannot be read ({error})") from error


def _is_local(path: str) -> bool:
    return "://" not in path and "::" not in path


def _parquet_path(values: Any) -> str | None:
    """Simplified, a choice of columns is a read with at most one projection on top."""
    if not is_dask(values) or not hasattr(values, "simplify"):
        return None
    step = values.simplify().expr
    step = step.frame if type(step).__name__ == "Projection" else step
    if not type(step).__name__.startswith("ReadParquet"):
        return None
    is_whole = not step.filters and not getattr(step, "_filtered", False)
    return os.fspath(step.path) if is_whole and isinstance(step.path, str | os.PathLike) else None
