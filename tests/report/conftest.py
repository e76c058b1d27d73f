import numpy as np
import pytest
from scipy.special import softmax

from nearkin.studies import diagnostics, wording
from nearkin.studies.outcomes import ClassOutcomes, ValueOutcomes
from nearkin.studies.portrait import Portrait, Suspect
from nearkin.studies.verdict import judge


def make_portrait(labels=None, rows=300, name="width", skill=2.5):
    """A made-up model: of these classes, or of a number. `name` stands for all of a user's text."""
    rng, units = np.random.default_rng(0), np.arange(rows)
    if labels is None:
        actual = rng.normal(250_000, 60_000, rows)
        outcomes = ValueOutcomes(actual, actual + rng.normal(0, 60_000 / skill, rows), units)
    else:
        actual = rng.integers(0, len(labels), rows)
        chances = softmax(
            skill * np.eye(len(labels))[actual] + rng.normal(size=(rows, len(labels))), 1
        )
        outcomes = ClassOutcomes(tuple(labels), actual, chances.argmax(1), chances, units)
    verdict, shown = judge(outcomes), actual[:1200]
    return Portrait(
        source=f"{name}.csv",
        target=name,
        rows=rows,
        columns=20,
        headline=wording.headline(verdict),
        verdict=verdict,
        outcomes=outcomes,
        remarks=tuple(wording.remarks(verdict)),
        warnings=(f'"{name}" needs a look.',),
        doubted=False,
        facts=(("Left out", name),),
        weights=tuple((f"{name} {n}", 0.5 ** (n + 1)) for n in range(20)),
        k_scores=(np.array([1, 2, 3, 5, 8, 20]), verdict.score.value - rng.random(6) / 20),
        map=diagnostics.Map(rng.normal(size=(len(shown), 2)) + shown[:, None], "t-SNE"),
        map_answers=shown,
        suspects=tuple(Suspect(p, p + 1, name) for p in diagnostics.suspects(outcomes, 10)),
        id_name=name,
    )


@pytest.fixture
def portrait():
    return make_portrait
