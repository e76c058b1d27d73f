"""Finding the servers nearest to a client, without probing them all.

`rings` and `gossip` build what each server knows. `meridian` and `dknns` are the searches: they
yield the requests of `protocol` and see nothing but the replies. `simulator` alone holds the true
round-trip times, and carries those requests. `comparison` measures the outcome.
"""

from nearkin.servers.baselines import ProbeAll, RandomChoice
from nearkin.servers.comparison import Arena, Comparison, Setup, find_servers
from nearkin.servers.dknns import DKNNS
from nearkin.servers.generated import generate_network
from nearkin.servers.matrix import read_matrix
from nearkin.servers.meridian import Meridian

__all__ = [
    "DKNNS",
    "Arena",
    "Comparison",
    "Meridian",
    "ProbeAll",
    "RandomChoice",
    "Setup",
    "find_servers",
    "generate_network",
    "read_matrix",
]
