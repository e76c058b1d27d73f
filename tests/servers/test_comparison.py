import numpy as np
import pytest

from nearkin.errors import InputError
from nearkin.servers import Arena, Meridian, Setup, find_servers, generate_network


def test_dknns_is_near_the_best_and_ahead_of_meridian_at_equal_recall():
    comparison = Arena([generate_network(500, seed=3)]).compare()
    ours, theirs, chance, everything = comparison.methods
    assert ours.stretch < 1.02
    assert ours.probes < 0.12 * comparison.servers
    assert theirs.recall >= ours.recall or theirs.settings == "beta 1"
    assert ours.time < theirs.time
    assert ours.messages < theirs.messages
    assert (everything.recall, everything.stretch, everything.probes) == (1, 1, 450)
    assert chance.recall == pytest.approx(10 / 450, abs=0.01)


def test_clients_are_not_servers_and_queries_start_at_live_ones():
    arena = Arena([generate_network(80)], Setup(failed=0.2))
    assert sorted([*arena.starts, *arena.servers]) == list(range(80))
    assert arena.down.sum() == 14
    assert not any(arena.down[entries].any() for entries in arena.starts.values())


@pytest.mark.parametrize("k", [10, 500])
def test_queries_end_with_live_servers_despite_failures_and_gaps(k):
    times = generate_network(100)
    times[np.random.default_rng(0).random(times.shape) < 0.15] = np.nan
    times[7] = times[:, 7] = np.nan
    comparison = Arena([times], Setup(k, failed=0.2)).compare(meridian=Meridian(0.8))
    ours, theirs = comparison.methods[:2]
    assert ours.recall > 0.9
    assert theirs.recall > 0.7
    assert ours.short == (k == 500)  # A dead server would make an answer short.


def test_k_above_the_servers_returns_all_that_can_reach_the_client_in_order():
    times = generate_network(40)
    times[5, 0] = 0
    expected = [server for server in times[:, 0].argsort() if server not in (0, 5)]
    assert list(find_servers(times, 0, setup=Setup(k=99)).servers) == expected


@pytest.mark.parametrize("nodes", [2, 3, 9])
def test_tiny_networks_are_searched_whole(nodes):
    assert Arena([generate_network(nodes)], Setup(k=2)).compare().methods[0].recall == 1


def test_the_seed_fixes_the_result():
    times = generate_network(40)
    one, same, other = (Arena([times], Setup(seed=seed)).compare() for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize(
    ("slices", "message"),
    [
        ([np.ones((3, 4))], "shape"),
        ([np.ones((3, 3)), np.ones((4, 4))], "same in each"),
        ([np.zeros((3, 3))], "No live server"),
    ],
)
def test_unusable_matrices_are_refused(slices, message):
    with pytest.raises(InputError, match=message):
        Arena(slices)
