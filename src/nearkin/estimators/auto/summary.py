"""What a fitted model goes by: its columns' shares of the distance, and its blend in words."""

import numpy as np
from numpy.typing import NDArray

from nearkin.estimators.auto.model import Model
from nearkin.estimators.explanation import column_shares
from nearkin.rules.likeness import CentroidVote
from nearkin.rules.local import LocalFit, Rule

Floats = NDArray[np.float64]


def importances(model: Model) -> Floats:
    """Return each column's share of the spread of the stored rows, over the blend's spaces."""
    total, sample = np.zeros(model.columns.count), model.sampled_cells()
    for member in model.members:
        columns, points = member.space.by_column(sample)
        total += sum(member.shares) * column_shares(columns, points, len(total))
    return total / (total.sum() or 1)


def describe(model: Model) -> str:
    """Say in a few words what the blend is."""
    phrases = []
    for member in model.members:
        rule = member.rules[int(np.argmax(member.shares))]
        mostly = "mostly " if len(member.rules) > 1 else ""
        share = f"{sum(member.shares):.0%} " if len(model.members) > 1 else ""
        space = f"{member.space.description} ({member.space.metric.name})"
        phrases.append(f"{share}{space}, {mostly}{_rule_words(rule)}")
    return "; ".join(phrases)


def _rule_words(rule: Rule) -> str:
    if isinstance(rule, LocalFit):
        return f"a local fit on {rule.k} rows"
    if isinstance(rule, CentroidVote):
        return f"a class-centroid vote of {rule.voters} rows"
    name = rule.name.replace("_", "-")
    return (
        "the nearest row"
        if rule.k == 1
        else f"{'an' if name[0] == 'i' else 'a'} {name} vote of {rule.k} rows"
    )
