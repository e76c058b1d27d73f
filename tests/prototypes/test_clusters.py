import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.neighbors import NearestCentroid

from nearkin import KNeighborsClassifier
from nearkin.prototypes import Clusters


def test_one_centre_a_class_is_nearest_centroid(overlapping):
    X, y = overlapping
    ours = KNeighborsClassifier(1).fit(*Clusters(0).fit_resample(X, y)).predict(X)
    assert ours.tolist() == NearestCentroid().fit(X, y).predict(X).tolist()


def test_each_class_gets_a_tenth_of_its_rows_rounded_up():
    y = np.repeat(list("abc"), [30, 31, 2])
    _, labels = Clusters().fit_resample(np.random.default_rng(0).normal(size=(63, 2)), y)
    assert "".join(labels) == "aaabbbbc"


def test_centres_fit_about_as_well_as_scikit_learns(overlapping):
    X = overlapping[0]
    centers, _ = Clusters(0.05).fit_resample(X, np.zeros(len(X), int))
    inertia = cdist(X, centers, "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.1 * KMeans(65, random_state=0).fit(X).inertia_


def test_rows_may_stand_in_for_the_centres(overlapping):
    X, y = overlapping
    centers, labels = Clusters().fit_resample(X, y)
    distances = np.where(labels[:, None] == y, cdist(centers, X), np.inf)
    kept = Clusters(keep="rows").fit(X, y).sample_indices_
    assert kept.tolist() == sorted(set(distances.argmin(axis=1)))
