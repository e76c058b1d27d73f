import numpy as np

from nearkin.servers.protocol import HandOver, Probe
from nearkin.servers.simulator import TIMEOUT, Outcome, Simulator

# Node 0 is the client. Times run from row to column, and differ by direction.
TIMES = np.array([[0, 99, 99, 99], [30, 0, 10, 20], [8, 12, 0, 6], [5, 22, 7, 0]], float)


class Script:
    def search(self, entry, k):
        self.heard = [(yield Probe([0])), (yield Probe([1, 2])), (yield HandOver(1)).latencies]
        return [1, 0]


def run(down):
    script = Script()
    simulator = Simulator(TIMES, np.array([1, 2, 3]), np.array(down), seed=0)
    return simulator.run(script, client=0, entry=0, k=2), script.heard


def test_a_query_pays_for_each_rounds_slowest_reply_and_half_a_trip_for_each_hop():
    outcome, heard = run([False, False, False])
    assert outcome == Outcome((2, 1), time=30 + (20 + 5) + 10 / 2, probes=3, messages=5)
    assert heard == [{0: 30}, {1: 8, 2: 5}, {0: 12, 2: 6}]


def test_a_server_that_is_down_costs_a_timeout_and_stays_in_the_rings():
    outcome, heard = run([False, False, True])
    assert outcome.time == 30 + TIMEOUT + 10 / 2
    assert heard[1:] == [{1: 8, 2: np.inf}, {0: 12, 2: 6}]
