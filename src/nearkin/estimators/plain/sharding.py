"""Fitting a plain estimator on Dask collections, and giving a loaded model its shards again."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from nearkin.errors import InputError
from nearkin.estimators.plain.distance_options import distance_for
from nearkin.estimators.plain.sharded_library import ShardPlan
from nearkin.estimators.rows.labels import Classes, check_class_weight, checked_weights, checked_y
from nearkin.shards.blocks import Block, Blocks
from nearkin.shards.cluster import is_on_cluster
from nearkin.shards.origin import Origin
from nearkin.shards.sources import ParquetColumns
from nearkin.shards.store import client_for_shards

Fit = TypeVar("Fit", bound=Callable[..., Any])


def sharding(fit: Fit) -> Fit:
    """Make `fit` leave the chunks of a Dask `X` on the workers, if a Dask client is open."""

    @wraps(fit)
    def fit_anywhere(self: Any, X: Any, *more: Any, **named: Any) -> Any:
        return (_fit_shards if is_on_cluster(X) else fit)(self, X, *more, **named)

    return cast(Fit, fit_anywhere)


def attach(model: Any, X: Any, y: Any = None, **given: Any) -> None:
    """Give a loaded or unpickled sharded model its rows: the collections that it was fitted on.

    They may be cut into other chunks. If any value differs, or their order, it is an error.
    """
    held = getattr(model, "_held", None)
    store = getattr(model._fitted if held is None else held.index, "store", None)
    if store is None:
        raise InputError("This model holds its own rows, so there are no shards to attach.")
    store.attach(Blocks.of(client_for_shards(), X, y=y, **given))


class _Survey(NamedTuple):
    """What the whole must know of one block. `corner` has each column's least value."""

    names: list[str] | None
    corner: NDArray[Any]
    y_shape: tuple[int, ...] = (0,)
    classes: tuple[Classes, ...] = ()


def _fit_shards(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    model._validate_params()
    if model.metric == "precomputed":
        raise InputError("Precomputed distances cannot be sharded. Pass the rows themselves.")
    votes = hasattr(model, "_classifies")
    given = {"y": y if votes else None, "sample_weight": sample_weight}
    vars(model).pop("_held", None)
    blocks = Blocks.of(client_for_shards(), X, **given)
    surveys = blocks.survey(partial(_survey, clone(model)))
    first = surveys[0]
    if any((each.names, len(each.corner)) != (first.names, len(first.corner)) for each in surveys):
        raise InputError("The shards differ in their columns. Give each the same, in one order.")
    classes = tuple(map(_pooled, zip(*(each.classes for each in surveys), strict=True)))
    if getattr(model, "class_weight", None) is not None:
        check_class_weight(model.class_weight, classes)

    model._name_metric()
    model.n_features_in_ = len(first.corner)
    vars(model).pop("feature_names_in_", None)
    if first.names is not None:
        model.feature_names_in_ = np.array(first.names, object)
    corners = np.array([each.corner for each in surveys])
    model._distance = distance_for(model.effective_metric_, model.effective_metric_params_, corners)
    library = ShardPlan(
        origin=Origin.of(blocks, ParquetColumns.behind(X=X, **given)),
        columns=model.n_features_in_,
        distance=model._distance,
        algorithm=model.algorithm,
        recall=model.recall,
        outputs=first.y_shape[0] if first.y_shape else 1,
        classes=classes,
        is_flat=not first.y_shape,
    ).opened()
    library.index.store.attach(blocks)
    if votes:
        model._voters(library, model._rule())
    model._held = library
    return model


def _survey(template: Any, block: Block) -> _Survey:
    """Make the checks that `fit` would."""
    model = clone(template).set_params(n_jobs=1)  # Tasks on one worker may share the template.
    model._check_finite(rows := model._checked(block.X, reset=True))
    names = getattr(model, "feature_names_in_", None)
    survey = _Survey(None if names is None else list(names), rows.min(axis=0))
    if not hasattr(model, "_classifies"):
        return survey
    checked_weights(block.given.get("sample_weight"), len(rows))
    y = checked_y(block.given.get("y"), len(rows), model._classifies)
    outputs = y.reshape(len(y), -1).T if model._classifies else ()
    return survey._replace(y_shape=y.shape[1:], classes=tuple(Classes.of(y)[0] for y in outputs))


def _pooled(parts: tuple[Classes, ...]) -> Classes:
    classes, codes = Classes.of(np.concatenate([part.labels for part in parts]))
    sizes = np.bincount(codes, np.concatenate([part.sizes for part in parts]))
    return Classes(classes.labels, sizes.astype(np.int64))
