"""A value for each stored row, of which only those asked for leave the workers."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.search.merged import stack
from nearkin.shards.blocks import split_rows
from nearkin.shards.cluster import submit_each
from nearkin.shards.store import Pick, Shard, Store, unsupported

_LONGEST_SLICE = 10_000


@dataclass(frozen=True)
class ShardedArray:
    """The arrays that `pick` finds in the shards, one below another."""

    store: Store
    pick: Pick
    row_shape: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.store)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the whole."""
        return len(self), *self.row_shape

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise unsupported("This")

    def __getitem__(self, rows: Any) -> Any:
        """Fetch rows by an array of their numbers, or a short slice. `[:, j]` fetches none."""
        if isinstance(rows, tuple) and rows[0] == slice(None):
            return ShardedArray(self.store, partial(_column, self.pick, rows[1]))
        if isinstance(rows, slice):
            if len(rows := range(len(self))[rows]) > _LONGEST_SLICE:
                raise unsupported("This")
            rows = np.array(rows, np.int64)
        client, shards, starts = self.store.placed
        wanted, places = np.unique(rows, return_inverse=True)
        if len(wanted) and not 0 <= wanted[0] <= wanted[-1] < len(self):
            raise IndexError(f"Rows {wanted[0]} to {wanted[-1]} are not all among {len(self)}.")
        each = split_rows(wanted, starts)
        asked = [number for number, some in enumerate(each) if len(some)] or [0]
        arguments = [shards[number] for number in asked], [each[number] for number in asked]
        parts = client.gather(submit_each(client, partial(_fetch, self.pick), *arguments))
        return stack(parts)[places.reshape(np.shape(rows))]


def _column(pick: Pick, column: int, contents: Any) -> NDArray[Any]:
    return pick(contents)[:, column]


def _fetch(pick: Pick, shard: Shard, places: NDArray[np.int64]) -> NDArray[Any]:
    return pick(shard.contents)[places]
