"""The shards: what each worker built from its blocks, and keeps."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.shards.blocks import Block, Blocks
from nearkin.shards.cluster import Future, merged, shard_client, submit_each, submit_evenly
from nearkin.shards.origin import Origin, changed

# Makes a shard's contents from a block and the number of its first row, and says their bytes.
Build = Callable[[Block, int], tuple[Any, int]]
# Finds an index or an array among a shard's contents. It runs on the worker.
Pick = Callable[[Any], Any]


@dataclass(frozen=True)
class Shard:
    """What was built from the rows that are numbered from `start`."""

    contents: Any
    start: int
    size: int

    def __sizeof__(self) -> int:
        """If Dask took a shard to be small, it would send shards to the queries."""
        return self.size


class Placed(NamedTuple):
    """Shard i is `shards[i]`, and has the rows from `starts[i]` up to `starts[i + 1]`."""

    client: Any
    shards: list[Future]
    starts: NDArray[np.int64]


class Store:
    """The shards of one model. They are built on first use, and again on a new cluster."""

    def __init__(self, origin: Origin, build: Build) -> None:
        self.origin, self._build = origin, build
        self._placed: Placed | None = None
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.origin, self._build)

    def __deepcopy__(self, memo: Any) -> "Store":
        return self  # Shards never change, so copies of a model can share them.

    def __len__(self) -> int:
        return self.origin.rows

    def attach(self, blocks: Blocks) -> None:
        """Use up blocks that hold the origin's rows, and wait until their shards stand."""
        client = self.origin.checked(blocks).client
        runs = blocks.runs(max(len(client.nthreads()), 1))
        starts = blocks.starts[[*(run.start for run in runs), -1]]
        shards = submit_evenly(
            client,
            partial(_shard, self._build),
            np.diff(starts).tolist(),
            [blocks.futures[run] for run in runs],
            [blocks.marks[run] for run in runs],
            starts[:-1].tolist(),
        )
        blocks.futures.clear()  # Dask can then free each block as soon as its shard is built.
        client.gather(submit_each(client, _stands, shards))
        self._placed = Placed(client, shards, starts)

    @property
    def placed(self) -> Placed:
        """The shards, on a cluster that is running."""
        with self._lock:
            if self._placed is None or self._placed.client.status != "running":
                self.attach(self.origin.read(client_for_shards()))
            assert self._placed is not None
            return self._placed

    def survey(self, work: Callable[[Any], Any]) -> list[Any]:
        """Return `work(contents)` for each shard. The results must be small."""
        client, shards, _ = self.placed
        return client.gather(submit_each(client, partial(_survey, work), shards))

    def pooled(self, work: Callable[[Any], Any], pool: Callable[[list[Any]], Any]) -> Any:
        """Return `pool` of the shards' `work(contents)`. It is also applied to its own results."""
        client, shards, _ = self.placed
        return merged(client, pool, submit_each(client, partial(_survey, work), shards)).result()


def client_for_shards() -> Any:
    """Return the open Dask client, or say that there must be one."""
    if (client := shard_client()) is None:
        raise InputError(
            "This model's rows are shards on a Dask cluster, but no client is open. "
            "Open one first: dask.distributed.Client(ADDRESS)."
        )
    return client


class _Unsupported(InputError, AttributeError):
    """Notebooks display an estimator by reading every attribute that it does not deny having."""


def unsupported(what: str) -> InputError:
    """The error for work that would need every stored row in one place."""
    return _Unsupported(
        f"{what} needs all the stored rows on one machine, and this model's are shards on a "
        "cluster. Fit it on a sample in memory for that."
    )


def _shard(build: Build, blocks: list[Block], marks: list[tuple[int, int]], start: int) -> Shard:
    if [block.marks for block in blocks] != list(map(tuple, marks)):
        # Dask read them again, having lost them with a worker.
        raise changed("", f"the one from row {start:,} now reads differently")
    contents, size = build(Block.joined(blocks), start)
    return Shard(contents, start, size)


def _stands(shard: Shard) -> None:
    """Gathering this waits for a shard, and raises its error, without fetching it."""


def _survey(work: Callable[[Any], Any], shard: Shard) -> Any:
    return work(shard.contents)
