"""Made-up networks with the traits that make measured ones hard to search."""

import numpy as np

from nearkin.servers.rings import Times

_REGIONS = 8
_NODES_A_SITE = 4
_RADIAN = 64.0  # Milliseconds there and back, for light in fibre over one Earth radius.
_ROWS_AT_ONCE = 256


def generate_network(nodes: int, seed: int = 0) -> Times:
    """Return (nodes, nodes) round-trip times in milliseconds.

    Nodes sit at sites, which cluster in regions of unequal size on a globe. Each node has its own
    access delay. Each pair of sites has its own detour, which breaks the triangle inequality, and
    each direction has its own jitter.
    """
    random = np.random.default_rng(seed)
    count = max(1, nodes // _NODES_A_SITE)
    regions = _on_globe(random.normal(size=(_REGIONS, 3)))
    homes = random.choice(_REGIONS, count, p=random.dirichlet(np.full(_REGIONS, 2.0)))
    places = _on_globe(regions[homes] + random.normal(scale=0.15, size=(count, 3)))
    detours = np.triu(1.2 + random.lognormal(-1.2, 0.8, (count, count)))
    routes = _RADIAN * np.arccos((places @ places.T).clip(-1, 1)) * (detours + detours.T)
    sites, access = random.integers(count, size=nodes), random.lognormal(-0.5, 1.0, nodes)
    times = np.empty((nodes, nodes), np.float32)
    for start in range(0, nodes, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        base = routes[sites[rows]][:, sites] + access[rows, None] + access
        times[rows] = base * (1 + 0.05 * random.random(base.shape, np.float32))
    np.fill_diagonal(times, 0)
    return times


def _on_globe(points: Times) -> Times:
    return points / np.linalg.norm(points, axis=1, keepdims=True)
