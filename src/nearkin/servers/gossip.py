"""How servers that start with a few random peers come to know the network."""

import numpy as np

from nearkin.servers.rings import NOBODY, Measure, Rings

FIRST_PEERS = 8
ROUNDS = 20


def gossip(servers: int, measure: Measure, random: np.random.Generator, ring_size: int) -> Rings:
    """Return the rings after some rounds of gossip.

    In a round, each server sends one random member of each ring a sample of one member per ring.
    The receiver measures the sender and the sample, and files them.
    """
    rings, everyone = Rings(servers, ring_size), np.arange(servers)
    count = min(FIRST_PEERS, servers - 1)
    steps = np.array([random.choice(servers - 1, count, replace=False) for _ in everyone], np.intp)
    first_peers = (everyone[:, None] + 1 + steps) % servers
    rings.file(everyone.repeat(count), first_peers.ravel(), measure)
    for _ in range(ROUNDS):
        receivers = rings.sample(random)
        messages = np.column_stack([everyone, rings.sample(random)])
        senders, ring = np.nonzero(receivers != NOBODY)
        told = messages[senders]
        rings.file(receivers[senders, ring].repeat(told.shape[1]), told.ravel(), measure)
    return rings
