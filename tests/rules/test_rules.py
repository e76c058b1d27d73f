"""Each neighbourhood against its published check, and against its definition spelt out."""

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import neighbors
from sklearn.preprocessing import normalize

from nearkin import InputError, KNeighborsClassifier, KNeighborsRegressor
from nearkin.rules import Radius, Rule
from nearkin.rules.rule import NEIGHBORHOODS, as_rule

RANDOM = np.random.default_rng(0)
ROWS, QUERIES = RANDOM.normal(size=(90, 3)), RANDOM.normal(size=(40, 3))
LABELS = (ROWS[:, 0] + RANDOM.normal(size=90)).clip(-1, 1).round().astype(int) + 1
LABELS[:25] = 0
GRID = RANDOM.integers(1, 5, size=(60, 2)).astype(float)  # Ties are short, long and everywhere.


def column(*values):
    return np.array(values, float)[:, None]


def chances(rule, k=5, rows=ROWS, labels=LABELS, queries=QUERIES, **options):
    return KNeighborsClassifier(k, rule=rule, **options).fit(rows, labels).predict_proba(queries)


def distances(rows, query, metric="euclidean"):
    return naive.distance_table(rows, [query], metric)[0]


def per_class_k(rows, labels, query, k):
    d, sizes = distances(rows, query), np.bincount(labels)
    ks = np.ceil(k * sizes / sizes.max()).astype(int)
    scores = [naive.shares(d, own)[labels == c].sum() / own for c, own in enumerate(ks)]
    return scores if any(scores) else np.bincount(labels, naive.shares(d, k))


def radius(rows, labels, query, k):
    d = distances(rows, query)
    return np.bincount(labels, d <= 1 if d.min() <= 1 else naive.shares(d, 1))


def critical_radius(rows, labels, query, k):
    radii = np.where(labels[:, None] != labels, naive.distance_table(rows, rows), np.inf).min(1)
    ratios = np.where(radii > 0, distances(rows, query) / radii.clip(1e-9), np.inf)
    return np.bincount(labels, naive.shares(ratios, min(k, np.count_nonzero(radii))))


def mean_distance(rows, labels, query, k):
    return [1 / distances(rows[labels == c], query).mean() for c in range(3)]


def centroid(rows, labels, query, k):
    return naive.shares(distances([rows[labels == c].mean(0) for c in range(3)], query), 1)


def iterative(rows, labels, query, k):
    point = query
    for _ in range(5):
        point = query / 2 + naive.shares(distances(rows, point), 3) @ rows / 3 / 2
    return np.bincount(labels, naive.shares(distances(rows, point), k))


def centroid_vector(rows, labels, query, k):
    means = [normalize(rows[labels == c]).mean(0) for c in range(3)]
    to_class, d = distances(means, query, "cosine"), distances(rows, query, "cosine")
    shares = naive.shares(np.where(labels == to_class.argmax(), np.inf, d), k)
    scores = np.bincount(labels, shares * (1 - d).clip(0) * (1 - to_class[labels]).clip(0))
    return scores if scores.any() else naive.shares(to_class, 1)


DEFINITIONS = {
    "per_class_k": per_class_k,
    "radius:1": radius,
    "critical_radius": critical_radius,
    "mean_distance": mean_distance,
    "centroid": centroid,
    "iterative": iterative,
    "centroid_vector:2": centroid_vector,
}


@pytest.mark.filterwarnings("ignore:.*within the radius")
@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize("rule", DEFINITIONS)
def test_rules_match_their_definitions_on_new_rows_and_left_out(rule, form):
    metric = "cosine" if "vector" in rule else "euclidean"
    model = KNeighborsClassifier(7, rule=rule, metric=metric).fit(form(ROWS), LABELS)
    new = [DEFINITIONS[rule](ROWS, LABELS, query, 7) for query in QUERIES]
    assert_allclose(model.predict_proba(form(QUERIES)), normalize(new, "l1"), atol=1e-9)
    others = ~np.eye(90, dtype=bool)
    own = [DEFINITIONS[rule](ROWS[rest], LABELS[rest], ROWS[~rest][0], 7) for rest in others]
    assert_allclose(model.predict_proba(None), normalize(own, "l1"), atol=1e-9)


@pytest.mark.parametrize("rule", ["per_class_k", "radius:1", "critical_radius", "mean_distance"])
def test_ties_are_shared_under_every_rule(rule):
    labels = (GRID.sum(axis=1) // 3).astype(int)
    labels[:6] = [0, 1, 2, 0, 1, 2]
    expected = [DEFINITIONS[rule](GRID, labels, query, 6) for query in GRID]
    assert_allclose(chances(rule, 6, GRID, labels, GRID), normalize(expected, "l1"), atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*within the radius")
@pytest.mark.parametrize("name", NEIGHBORHOODS)
def test_row_order_and_rows_of_weight_zero_change_nothing(name):
    rows, order = ROWS if name == "local_linear" else ROWS.round(1), RANDOM.permutation(90)
    weights, options = RANDOM.random(90) * (order % 5 > 0), {"rule": name, "metric": "cosine"}
    whole = KNeighborsClassifier(**options).fit(rows[order], LABELS[order], weights[order])
    kept = weights > 0
    part = KNeighborsClassifier(**options).fit(rows[kept], LABELS[kept], weights[kept])
    assert_allclose(whole.predict_proba(QUERIES), part.predict_proba(QUERIES), atol=1e-9)
    assert_array_equal(whole.predict(QUERIES), whole.predict_proba(QUERIES).argmax(axis=1))


def test_a_balanced_vote_of_all_rows_is_even():
    assert_allclose(chances("balanced", k=90), 1 / 3)


def test_per_class_k_is_plain_with_equal_classes():
    labels = np.arange(90) % 3
    assert_allclose(
        chances("per_class_k+inverse", labels=labels), chances("inverse", labels=labels)
    )


def test_radius_matches_scikit_learn_where_the_ball_holds_rows():
    theirs = neighbors.RadiusNeighborsClassifier(2.5, weights="distance").fit(ROWS, LABELS)
    assert_allclose(chances("radius:r=2.5+inverse"), theirs.predict_proba(QUERIES))


def test_the_radius_is_by_default_the_usual_distance_to_the_fifth_row():
    r = np.median(np.sort(naive.distance_table(ROWS, ROWS))[:, 5])
    assert_allclose(chances("radius", queries=ROWS), chances(Radius(r + 1e-12), queries=ROWS))


def test_an_empty_ball_takes_the_nearest_row_a_fixed_answer_or_an_error():
    def predict(rule):
        model = KNeighborsRegressor(rule=rule).fit(column(10, 11, 14), [3, 6, 8])
        return model.predict(column(10.5, 50)).tolist()

    with pytest.warns(UserWarning, match="1 query has no stored row") as caught:
        assert predict("radius:2") == [4.5, 8]
    assert len(caught) == 1
    assert predict("radius:2,answer=-1") == [4.5, -1]
    with pytest.raises(InputError, match="larger radius"):
        predict(Radius(2, strict=True))


def test_the_critical_radius_lets_a_safe_row_reach_farther():
    rows, labels = column(0, 4, 5), list("ABA")
    assert chances("critical_radius", 1, rows, labels, [[2.5]]).tolist() == [[1, 0]]
    assert chances("majority", 1, rows, labels, [[2.5]]).tolist() == [[0, 1]]
    assert chances("critical_radius", 1, column(0, 0), list("AB"), [[2]]).tolist() == [[0.5, 0.5]]
    assert chances("critical_radius", 1, column(0, 1), list("AA"), [[2]]).tolist() == [[1]]


def test_the_critical_radius_is_exact_across_bands_of_radii():
    rows = RANDOM.normal(size=(900, 3))
    labels = (rows[:, 0] > 0) + 2 * (rows[:, 1] > 1)
    expected = [critical_radius(rows, labels, query, 5) for query in QUERIES[:8]]
    assert_allclose(chances("critical_radius", 5, rows, labels, QUERIES[:8]) * 5, expected)


def test_the_mean_distance_to_one_row_is_one_nearest_neighbour():
    assert_array_equal(chances("mean_distance:k=1").argmax(1), chances(None, k=1).argmax(1))
    assert chances("mean_distance:1", queries=ROWS[:1]).tolist() == [[1, 0, 0]]


def test_centroids_match_scikit_learn():
    expected = neighbors.NearestCentroid().fit(ROWS, LABELS).predict(QUERIES)
    assert_array_equal(chances("centroid").argmax(axis=1), expected)


def test_a_shortlist_of_one_is_the_nearest_centroid_by_cosine():
    expected = chances("centroid", rows=normalize(ROWS), metric="cosine")
    assert_allclose(chances("centroid_vector:1", metric="cosine"), expected)


def test_iterating_with_no_pull_is_plain():
    assert_array_equal(chances("iterative:pull=0"), chances(None))


def test_a_local_plane_reproduces_a_linear_target_and_ignores_a_flat_column():
    rows, queries = (np.column_stack([each, np.full(len(each), 0.1)]) for each in (ROWS, QUERIES))
    model = KNeighborsRegressor(rule="local_linear").fit(rows, rows @ [1, -2, 3, 0] + 4)
    assert_allclose(model.predict(queries + np.eye(4)[3]), QUERIES @ [1, -2, 3] + 4)


def test_a_local_plane_is_the_weighted_least_squares_fit():
    targets = np.sin(ROWS).sum(axis=1)
    predicted = KNeighborsRegressor(rule="local_linear").fit(ROWS, targets).predict(QUERIES)
    for query, value, d, near in zip(
        QUERIES, predicted, *naive.nearest(ROWS, QUERIES, 20), strict=True
    ):
        roots = np.exp(-((d / d[-1]) ** 2))
        design = np.column_stack([np.ones(20), ROWS[near] - query]) * roots[:, None]
        assert value == pytest.approx(np.linalg.lstsq(design, targets[near] * roots)[0][0])


@pytest.mark.parametrize("rule", ["majority", "triangular", "per_class_k"])
@pytest.mark.parametrize("queries", [GRID + 0.5, None], ids=["new", "own"])
def test_one_search_gives_the_predictions_at_each_k(rule, queries):
    ks, model = [1, 2, 5, 11], KNeighborsClassifier(rule=rule).fit(GRID, LABELS[20:80])
    expected = [model.set_params(n_neighbors=k).predict(queries) for k in ks]
    assert_array_equal(model.predict_each_k(queries, ks), expected)


@pytest.mark.parametrize(
    "text", ["Radius:r=1e+3+dudani+balanced", "balanced + triangular + radius:1000"]
)
def test_a_rule_is_named_in_any_order_and_prints_as_its_name(text):
    rule = Rule(Radius(1000), "triangular", balanced=True)
    assert as_rule(text) == rule == as_rule(str(rule))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("radius:-1", "from 0 up"),
        ("radius:wide", "from 0 up"),
        ("radius:size=1", "takes r, answer, strict"),
        ("radius:1,r=2", "sets r twice"),
        ("gaussian:2", "takes no parameters"),
        ("iterative:rounds=0.5", "whole number"),
        ("radius+centroid", "more than one"),
        ("centroid+inverse", "own weights"),
        ("centroid", "is for classes"),
        ("balanced", "is for classes"),
        ("", "Choose from"),
        (3, "Choose from"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_at_fit(rule, message):
    with pytest.raises(InputError, match=message):
        KNeighborsRegressor(rule=rule).fit(ROWS, LABELS)
