"""Running searches for clients that are not ring members, and measuring them."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    """The searches' measures, in the order given, and then the two baselines'."""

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


def compare_searches(
    slices: Sequence[ArrayLike], searches: Sequence[Search] = (), setup: Setup | None = None
) -> Comparison:
    """Measure `searches` (by default DKNNS and Meridian) beside random choice and probing all.

    `slices` are square matrices of the same nodes at different times, in milliseconds, with NaN
    for a missing pair. A tenth of the nodes, at most 100, are clients, and the rest are servers.
    """
    setup, matrices = setup or Setup(), [as_times(each) for each in slices]
    if len(sizes := {len(matrix) for matrix in matrices}) != 1:
        raise InputError(f"The time slices have {sorted(sizes)} nodes. Give the same in each.")
    random = np.random.default_rng(setup.seed)
    nodes = random.permutation(sizes.pop())
    count = int(np.clip(round(_CLIENT_SHARE * len(nodes)), 1, _MOST_CLIENTS))
    clients, servers = nodes[:count], np.sort(nodes[count:])
    down = _choose_down(len(servers), setup.failed, random)
    simulators = [Simulator(each, servers, down, setup.seed, setup.ring_size) for each in matrices]
    reached = [c for c in clients if all(s.latencies(c).min() < np.inf for s in simulators)]
    if not reached:
        raise InputError(
            "No server has a measurement to any of the nodes drawn as clients. "
            "Give a fuller matrix, or another seed."
        )
    live = simulators[0].entries()
    starts = {int(client): random.permutation(live)[:ENTRIES].tolist() for client in reached}
    everything = [
        *(searches or (DKNNS(), Meridian())),
        RandomChoice(len(servers), random),
        ProbeAll(len(servers)),
    ]
    methods = []
    for search in everything:
        trials = [_trials(each, search, starts, setup.k) for each in simulators]
        methods.append(measure(search.name, trials, setup.k))
    best = [true_nearest(trial.latencies, setup.k).mean() for row in trials for trial in row]
    return Comparison(
        k=setup.k,
        servers=len(servers),
        failed=int(down.sum()),
        clients=len(starts),
        slices=len(matrices),
        queries=len(matrices) * sum(map(len, starts.values())),
        best_latency=float(np.mean(best)),
        methods=tuple(methods),
    )


def _choose_down(servers: int, share: float, random: np.random.Generator) -> NDArray[np.bool_]:
    return random.permutation(servers) < min(round(share * servers), servers - 1)


def _trials(
    simulator: Simulator, search: Search, starts: dict[int, list[int]], k: int
) -> list[Trial]:
    return [
        Trial(
            simulator.latencies(client),
            [simulator.run(search, client, entry, k) for entry in entries],
        )
        for client, entries in starts.items()
    ]
