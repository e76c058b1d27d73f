"""Rings: the peers that each server knows, filed by latency (Wong, Slivkins & Sirer 2005)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Servers = NDArray[np.intp]
Times = NDArray[np.floating]
Measure = Callable[[Servers, Servers], Times]  # Each of the first probes the matching second.

NOBODY = -1
EDGES = 2.0 ** np.arange(8)  # In milliseconds. The ninth ring has no outer edge.
RINGS = len(EDGES) + 1
_NEWCOMERS = 6  # Filed in one ring at a time.
_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Node:
    """All that one server knows: its ring members, nearest first, and its latency to each."""

    server: int
    latencies: dict[int, float]


class Rings:
    """Every server's rings, as `members[server, ring, place]` and the matching `latencies`.

    They share arrays only for speed: a server's entries depend on nothing but the peers that it
    was told of and what `measure` returned.
    """

    def __init__(self, servers: int, size: int = 16) -> None:
        self.size = size
        self.members = np.full((servers, RINGS, size), NOBODY)
        self.latencies = np.full((servers, RINGS, size), np.inf)

    def __len__(self) -> int:
        return len(self.members)

    def node(self, server: int) -> Node:
        """Return one server's own view."""
        members, latencies = self.members[server].ravel(), self.latencies[server].ravel()
        order = latencies.argsort(kind="stable")[: np.count_nonzero(members != NOBODY)]
        return Node(server, dict(zip(members[order].tolist(), latencies[order].tolist(), strict=True)))

    def sample(self, random: np.random.Generator) -> Servers:
        """Return one random member of each ring of each server, or NOBODY for an empty ring."""
        counts = np.count_nonzero(self.members != NOBODY, axis=2)
        places = (random.random(counts.shape) * counts).astype(np.intp)
        return np.take_along_axis(self.members, places[..., None], axis=2)[..., 0]

    def file(self, owners: Servers, peers: Servers, measure: Measure) -> None:
        """Let each owner measure its peer and file it. A peer that gives no answer is left out."""
        wanted = (peers != NOBODY) & (peers != owners)
        owners, peers = np.divmod(np.unique((owners * len(self) + peers)[wanted]), len(self))
        latencies = measure(owners, peers)
        rings = owners * RINGS + np.searchsorted(EDGES, latencies)
        known = (self.members.reshape(-1, self.size)[rings] == peers[:, None]).any(axis=1)
        new = np.flatnonzero(np.isfinite(latencies) & ~known)
        new = new[rings[new].argsort(kind="stable")]
        turns, places = np.divmod(
            np.arange(len(new)) - np.searchsorted(rings[new], rings[new]), _NEWCOMERS
        )
        for turn in range(turns.max(initial=-1) + 1):
            now = new[turns == turn]
            self._admit(rings[now], places[turns == turn], peers[now], latencies[now], measure)

    def _admit(
        self, rings: Servers, places: Servers, peers: Servers, times: Times, measure: Measure
    ) -> None:
        """Put newcomers in spare places behind the members, then cut each ring back to size."""
        all_members = self.members.reshape(-1, self.size)
        all_latencies = self.latencies.reshape(-1, self.size)
        changed, rows = np.unique(rings, return_inverse=True)
        spare = ((0, 0), (0, places.max() + 1))
        members = np.pad(all_members[changed], spare, constant_values=NOBODY)
        latencies = np.pad(all_latencies[changed], spare, constant_values=np.inf)
        members[rows, self.size + places], latencies[rows, self.size + places] = peers, times
        members, latencies = _nearest_first(members, latencies)
        full = np.flatnonzero(members[:, self.size] != NOBODY)
        step = max(1, _PAIRS_AT_ONCE // members.shape[1] ** 2)
        for start in range(0, len(full), step):
            some = full[start : start + step]
            latencies[some] += np.where(_redundant(members[some], self.size, measure), np.inf, 0)
        members, latencies = _nearest_first(members, latencies)
        all_members[changed] = members[:, : self.size]
        all_latencies[changed] = latencies[:, : self.size]


def _nearest_first(members: Servers, latencies: Times) -> tuple[Servers, Times]:
    order = latencies.argsort(axis=1, kind="stable")
    return np.take_along_axis(members, order, 1), np.take_along_axis(latencies, order, 1)


def _redundant(members: Servers, size: int, measure: Measure) -> NDArray[np.bool_]:
    """Mark whom each ring drops to keep `size` diverse members.

    The owner has its members measure each other. Of the closest two, the outer one goes.
    """
    inner, outer = np.triu_indices(members.shape[1], 1)
    present = members != NOBODY
    gaps = measure(members[:, inner].clip(0), members[:, outer].clip(0))
    gaps = np.fmin(gaps, np.finfo(np.float32).max)  # Two that cannot measure each other are apart.
    gaps[~present[:, outer]] = np.inf
    each_place = np.arange(members.shape[1])[:, None]
    pairs_with = np.nonzero((inner == each_place) | (outer == each_place))[1]
    pairs_with = pairs_with.reshape(len(each_place), -1)
    dropped = np.zeros_like(present)
    excess = present.sum(axis=1) - size
    for done in range(excess.max()):
        rows = np.flatnonzero(excess > done)
        leaving = outer[gaps.argmin(axis=1)[rows]]
        dropped[rows, leaving] = True
        gaps[rows[:, None], pairs_with[leaving]] = np.inf
    return dropped
