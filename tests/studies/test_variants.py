import pytest

from nearkin import InputError
from nearkin.studies.variants import settings_of, split_methods


def test_commas_part_methods_but_not_parameters():
    given = ["k=1,k=3, clusters:0.3,keep=rows + inverse;svm", "iterative:0.5,3,knn,k=1"]
    assert split_methods(given, ["svm"]) == [
        "k=1",
        "k=3",
        "clusters:0.3,keep=rows+inverse",
        "svm",
        "iterative:0.5,3",
        "knn",
    ]


def test_each_word_sets_its_axis():
    assert settings_of("Wilson+duch+dudani+balanced+minkowski:3+minmax+k=7", False, []) == {
        "prototypes": "wilson",
        "features": "duch",
        "rule": "dudani+balanced",
        "metric": "minkowski:3",
        "scale": "minmax",
        "n_neighbors": 7,
    }


def test_condensed_rows_get_one_neighbour_unless_k_is_given():
    assert settings_of("wilson+hart", False, []) == {"prototypes": "wilson+hart", "n_neighbors": 1}
    assert settings_of("hart", True, []) == {"prototypes": "hart"}


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("wilsn", "no method 'wilsn'.*wilson"),
        ("cosine+manhattan", "Keep one"),
        ("k=0", "k=7"),
        ("svm+hart", "cannot be joined"),
    ],
)
def test_mistakes_are_named(method, message):
    with pytest.raises(InputError, match=message):
        settings_of(method, False, ["svm"])
