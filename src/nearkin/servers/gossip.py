"""How servers that start with a few random peers come to know the network."""

import numpy as np

from nearkin.servers.rings import NOBODY, Measure, Rings

FIRST_PEERS = 8
ROUNDS = 20


def gossip(servers: int, measure: Measure, random: np.random.Generator, ring_size: int) -> Rings:
    """Return the rings after some rounds of gossip.

    In a round, each server sends one random member of each ring a sample of one member per ring.
    The receiver measures the sender and the sample, and files them. The two members that an
    overflowing ring found closest file each other too: random samples alone often leave two
    servers at one site unaware of each other.
    """
    rings, everyone = Rings(servers, ring_size), np.arange(servers)
    count = min(FIRST_PEERS, servers - 1)
    steps = np.array([random.choice(servers - 1, count, replace=False) for _ in everyone], np.intp)
    first_peers = (everyone[:, None] + 1 + steps) % servers
    close = rings.file(everyone.repeat(count), first_peers.ravel(), measure, random)
    for _ in range(ROUNDS):
        receivers = rings.sample(random)
        senders, ring = np.nonzero(receivers != NOBODY)
        told = np.column_stack([everyone, rings.sample(random)])[senders]
        owners = np.concatenate([receivers[senders, ring].repeat(told.shape[1]), *close])
        peers = np.concatenate([told.ravel(), *close[::-1]])
        close = rings.file(owners, peers, measure, random)
    return rings
