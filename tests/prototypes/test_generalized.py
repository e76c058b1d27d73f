import numpy as np
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

from nearkin import KNeighborsClassifier
from nearkin.prototypes import GeneralizedInstances


def one_instance_at_a_time(X, y, label):
    units, pooled = normalize(X), np.ones(len(y), bool)

    def look(vector):
        nearest = np.argsort(np.where(pooled, -units @ vector, np.inf))[:20]
        own = y[nearest] == label
        return nearest[own], nearest[~own], (20 - np.flatnonzero(own)).sum()

    while len(left := np.flatnonzero(pooled & (y == label))):
        vector, gain = units[left[0]], 1
        own, others, merit = look(vector)
        while gain > 0:
            proposal = units[own].mean(0) - (0.25 * units[others].mean(0) if len(others) else 0)
            if (gain := look(proposal)[2] - merit) >= 0:
                vector = proposal / np.linalg.norm(proposal)
                own, others, merit = look(vector)
        pooled[left[0]] = pooled[own] = False
        yield vector


def test_drafting_several_at_once_changes_nothing(overlapping):
    X, y = overlapping
    expected = [vector for label in (0, 1) for vector in one_instance_at_a_time(X, y, label)]
    np.testing.assert_allclose(GeneralizedInstances().fit_resample(X, y)[0], expected, atol=1e-9)


def test_about_ninety_vectors_stand_for_the_digits():
    X, y = load_digits(return_X_y=True)
    test = np.arange(1, len(y) + 1) % 3 == 0
    vectors, labels = GeneralizedInstances().fit_resample(X[~test], y[~test])
    model = KNeighborsClassifier(1, metric="cosine").fit(vectors, labels)
    assert 80 <= len(labels) <= 100
    assert model.score(X[test], y[test]) > 0.95
