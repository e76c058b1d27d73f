import numpy as np
import pytest

from nearkin.shards import blocks
from nearkin.shards.cluster import local_cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def cluster():
    """Two worker processes on the loopback interface, shared by all these tests."""
    with local_cluster(2) as started:
        yield started


@pytest.fixture
def client(cluster, monkeypatch):
    monkeypatch.setattr(blocks, "SHARD_BYTES", 1)  # Each chunk stays a shard, however small.
    with distributed.Client(cluster) as opened:
        opened.wait_for_workers(2)
        yield opened


@pytest.fixture(scope="session")
def lattice():
    """Rows, classes and queries on a small lattice, where most distances tie."""
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (300, 3)).astype(float)
    y = np.array(["a", "b", "c"])[np.sort(random.integers(0, 3, 300))]  # A shard lacks classes.
    return X, y, np.vstack([X[:10], random.integers(-2, 9, (30, 3)) / 2])
