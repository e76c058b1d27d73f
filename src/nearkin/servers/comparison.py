"""Running searches for clients that are not ring members, and measuring them."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearkin.errors import InputError
from nearkin.servers.baselines import ProbeAll, RandomChoice
from nearkin.servers.dknns import DKNNS
from nearkin.servers.matrix import as_times
from nearkin.servers.measures import Measures, Trial, measure, true_nearest
from nearkin.servers.meridian import Meridian
from nearkin.servers.protocol import Search
from nearkin.servers.simulator import Outcome, Simulator

ENTRIES = 10  # The servers at which each client's query starts, one after another.
BETAS = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
_CLIENT_SHARE = 0.1
_MOST_CLIENTS = 100
_LARGEST_RING = 64


@dataclass(frozen=True)
class Setup:
    """`failed` is the share of servers that go down after gossip, and so linger in the rings."""

    k: int = 10
    failed: float = 0.0
    ring_size: int = 16
    seed: int = 0

    def __post_init__(self) -> None:
        if self.k < 1:
            raise InputError(f"k is {self.k}. Ask for 1 server or more.")
        if not 0 <= self.failed < 1:
            raise InputError(f"The failed share is {self.failed}. Give 0 or more, and under 1.")
        if not 1 <= self.ring_size <= _LARGEST_RING:
            raise InputError(f"The ring size is {self.ring_size}. Give 1 to {_LARGEST_RING}.")
        if self.seed < 0:
            raise InputError(f"The seed is {self.seed}. Give 0 or more.")


@dataclass(frozen=True)
class Comparison:
    """`methods` are DKNNS, Meridian, random choice and probing all, on the same queries."""

    k: int
    servers: int
    failed: int
    clients: int
    slices: int
    queries: int
    best_latency: float  # The mean over clients of the true K servers' mean, in milliseconds.
    methods: tuple[Measures, ...]


def find_servers(
    times: ArrayLike, client: int, search: Search | None = None, setup: Setup | None = None
) -> Outcome:
    """Return one client's servers, nearest first. Every other node of `times` is a server."""
    setup, matrix = setup or Setup(), as_times(times)
    if not 0 <= client < len(matrix):
        raise InputError(f"The client is {client}, but the nodes are 0 to {len(matrix) - 1}.")
    random = np.random.default_rng(setup.seed)
    servers = np.delete(np.arange(len(matrix)), client)
    down = _choose_down(len(servers), setup.failed, random)
    simulator = Simulator(matrix, servers, down, setup.seed, setup.ring_size)
    entry = int(random.choice(simulator.entries()))
    return simulator.run(search or DKNNS(), client, entry, setup.k)


class Arena:
    """Servers that have gossiped, and the queries on which every search is measured.

    `slices` are square matrices of the same nodes at different times, in milliseconds, with NaN
    for a missing pair. A tenth of the nodes, at most 100, are clients, and the rest are servers.
    """

    def __init__(self, slices: Sequence[ArrayLike], setup: Setup | None = None) -> None:
        self.setup = setup = setup or Setup()
        matrices = [as_times(each) for each in slices]
        if len(sizes := {len(matrix) for matrix in matrices}) != 1:
            raise InputError(f"The time slices have {sorted(sizes)} nodes. Give the same in each.")
        random = np.random.default_rng(setup.seed)
        nodes = random.permutation(sizes.pop())
        count = int(np.clip(round(_CLIENT_SHARE * len(nodes)), 1, _MOST_CLIENTS))
        measured = np.all([np.isfinite(matrix).any(axis=0) for matrix in matrices], axis=0)
        clients = nodes[measured[nodes]][:count]
        self.servers = np.setdiff1d(nodes, clients)
        self.down = _choose_down(len(self.servers), setup.failed, random)
        self._simulators = [
            Simulator(matrix, self.servers, self.down, setup.seed, setup.ring_size)
            for matrix in matrices
        ]
        entries = self._simulators[0].entries()
        self.starts: dict[int, list[int]] = {
            client: random.permutation(entries)[:ENTRIES].tolist()
            for client in clients.tolist()
            if all(each.latencies(client).min() < np.inf for each in self._simulators)
        }
        if not self.starts:
            raise InputError(
                "No live server has a time to any of the nodes drawn as clients. "
                "Give a fuller matrix, or another seed."
            )

    def measure(self, search: Search) -> Measures:
        """Run every client's query from each of its entry servers, in every time slice."""
        slices = [
            [self._trial(simulator, search, client) for client in self.starts]
            for simulator in self._simulators
        ]
        return measure(search, slices, self.setup.k)

    def match(self, recall: float) -> Measures:
        """Measure Meridian at the least beta that reaches `recall`, or at 1 if none does."""
        at = cache(lambda beta: self.measure(Meridian(beta)))
        place = bisect_left(BETAS[:-1], recall, key=lambda beta: at(beta).recall)
        return at(BETAS[place])

    def compare(self, dknns: DKNNS | None = None, meridian: Meridian | None = None) -> Comparison:
        """Measure both searches, random choice and probing all. Meridian's default is `match`."""
        ours = self.measure(dknns or DKNNS())
        theirs = self.measure(meridian) if meridian else self.match(ours.recall)
        count, random = len(self.servers), np.random.default_rng(self.setup.seed)
        extremes = self.measure(RandomChoice(count, random)), self.measure(ProbeAll(count))
        best = [
            true_nearest(simulator.latencies(client), self.setup.k).mean()
            for simulator in self._simulators
            for client in self.starts
        ]
        return Comparison(
            k=self.setup.k,
            servers=count,
            failed=int(self.down.sum()),
            clients=len(self.starts),
            slices=len(self._simulators),
            queries=len(self._simulators) * sum(map(len, self.starts.values())),
            best_latency=float(np.mean(best)),
            methods=(ours, theirs, *extremes),
        )

    def _trial(self, simulator: Simulator, search: Search, client: int) -> Trial:
        outcomes = [simulator.run(search, client, at, self.setup.k) for at in self.starts[client]]
        return Trial(simulator.latencies(client), outcomes)


def _choose_down(servers: int, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    return random.permutation(servers) < min(round(share * servers), servers - 1)
