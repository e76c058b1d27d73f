"""DKNNS beside Meridian at its best, on measured and generated networks.

    python benchmarks/servers.py --data DIR

DIR holds PlanetLabData_N.tsv.gz and SeattleData_N.tsv.gz, the time slices of the NetLatency-Data
collection. Without it, only generated networks are run. Every figure is simulated and seeded, so
none depends on the machine.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nearkin.servers import DKNNS, Arena, Setup, generate_network, read_matrix
from nearkin.servers.measures import Measures

RING_SIZES = (8, 16, 32)
COLUMNS = {
    "recall": "{:.1%}",
    "stretch": "{:.3f}",
    "time": "{:,.0f}",
    "probes": "{:.1f}",
    "messages": "{:.0f}",
    "stability_across_starts": "{:.1%}",
    "stability_across_slices": "{:.1%}",
    "short": "{:.1%}",
}


def mean(runs: Sequence[Measures], field: str) -> float:
    return float(np.mean(np.array([getattr(run, field) for run in runs], float)))


def show(network: str, method: str, runs: Sequence[Measures]) -> None:
    figures = [form.format(mean(runs, field)) for field, form in COLUMNS.items()]
    settings = "/".join(sorted({run.settings for run in runs}))
    print(
        "|", " | ".join([network, method, *figures, settings]).replace("nan%", "-"), "|", flush=True
    )


def contest(network: str, slices: list[np.ndarray], seeds: int, failed: float = 0) -> None:
    """Meridian gets, for each ring size, the least beta at which it matches DKNNS's recall."""

    def arenas(size: int) -> list[Arena]:
        return [Arena(slices, Setup(10, failed, size, seed)) for seed in range(seeds)]

    usual = arenas(Setup.ring_size)
    ours = [arena.measure(DKNNS()) for arena in usual]
    show(network, "DKNNS", ours)
    show(network, "DKNNS, far start", [arena.measure(DKNNS(far_start=True)) for arena in usual])
    for size in RING_SIZES:
        each = zip(usual if size == Setup.ring_size else arenas(size), ours, strict=True)
        show(
            network, f"Meridian, rings of {size}", [arena.match(run.recall) for arena, run in each]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--nodes", type=int, nargs="*", default=[500, 2000, 10_000])
    parser.add_argument("--seeds", type=int, default=3, help="draws of clients, on measured data")
    arguments = parser.parse_args()
    print("|", " | ".join(["network", "method", *COLUMNS, "settings"]), "|")
    for name in ("PlanetLab", "Seattle") if arguments.data else ():
        paths = arguments.data.glob(f"{name}Data_*.tsv*")
        in_order = sorted(paths, key=lambda path: (len(path.name), path.name))
        slices = [read_matrix(path).times for path in in_order]
        contest(name, slices, arguments.seeds)
        contest(f"{name}, 20% down", slices, 1, failed=0.2)
    for nodes in arguments.nodes:
        contest(f"{nodes:,} generated", [generate_network(nodes)], 1)


if __name__ == "__main__":
    main()
