import numpy as np

from nearkin.rules.answers import Labels
from nearkin.rules.ballots import Ballots


def test_the_winner_is_a_class_even_if_distances_are_not_numbers():
    entries = np.array([[np.nan, np.nan], [1.0, 1.0], [1.0, 1.0]])
    ballots = Ballots(np.array([0, 2]), np.array([0, 1]), entries, None)
    assert Labels(np.array([1, 1]), 2, None).winners(ballots).tolist() == [1]
