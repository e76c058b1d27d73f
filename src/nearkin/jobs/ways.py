"""The ways into `fit`: how the rows are read, and which estimator learns from them."""

from dataclasses import replace
from typing import Any

import numpy as np

import nearkin
from nearkin.errors import InputError
from nearkin.estimators.auto import options as auto_options
from nearkin.jobs.dataset import Codes, Dataset, read_dataset
from nearkin.jobs.progress import Progress
from nearkin.jobs.requests import FitRequest


class Way:
    """A table, and the self-tuning or the plain model. Another way overrides what differs."""

    def read(self, request: FitRequest, progress: Progress) -> Dataset:
        """Return the rows to tune and judge on."""
        progress("Reading", None)
        with_text = not is_plain(request) or _is_for_text(request)
        return read_dataset(request.data, request.columns, request.reading, with_text=with_text)

    def model(self, request: FitRequest, dataset: Dataset) -> Any:
        """Return the estimator, not yet fitted."""
        plain = is_plain(request) and not dataset.intake.texts
        return (_plain if plain else _self_tuning)(request, dataset)

    def finish(self, model: Any, request: FitRequest, dataset: Dataset, progress: Progress) -> Any:
        """Return what is saved, given the fitted estimator."""
        return model

    def skipped(self, dataset: Dataset) -> Codes:
        """Return the numbers of the file's rows that the finished model does not hold."""
        return np.setdiff1d(np.arange(1, dataset.numbers[-1]), dataset.numbers, assume_unique=True)


def way_for(request: FitRequest) -> Way:
    """Return the way that the request calls for."""
    if request.extras.cluster is not None:
        from nearkin.jobs.shards import ShardWay

        return ShardWay()
    if request.extras.normal is not None:
        from nearkin.jobs.two_stage import TwoStageWay

        return TwoStageWay()
    return Way()


def is_plain(request: FitRequest) -> bool:
    """Whether the plain model is asked for, outright or by a choice that only it offers."""
    tuning, protocol = request.tuning, request.protocol
    return (
        protocol.plain
        or protocol.scale is not None
        or tuning.metric not in (None, *auto_options.METRICS)
        or tuning.rule not in (None, *auto_options.RULES)
    )


def _is_for_text(request: FitRequest) -> bool:
    """Whether only the rule calls for the plain model, and is one that text is offered too."""
    unruled = replace(request, tuning=replace(request.tuning, rule=None))
    return request.tuning.rule in auto_options.TEXT_RULES and not is_plain(unruled)


def _self_tuning(request: FitRequest, dataset: Dataset) -> Any:
    tuning = request.tuning
    estimator = nearkin.AutoKNNClassifier if dataset.labels else nearkin.AutoKNNRegressor
    return estimator(
        scoring=tuning.scoring,
        simple=tuning.simple,
        text_columns=dataset.intake.texts,
        id_columns=[],
        **pinned(request),
    )


def _plain(request: FitRequest, dataset: Dataset) -> Any:
    if request.tuning.simple:
        raise InputError("--simple limits the self-tuning model, and this one is plain. Drop it.")
    estimator = nearkin.TableKNNClassifier if dataset.labels else nearkin.TableKNNRegressor
    scale = request.protocol.scale
    return estimator(**pinned(request), **({"scale": scale} if scale else {}))


def pinned(request: FitRequest) -> dict[str, Any]:
    """Return the estimator's parameters that the user set."""
    tuning = request.tuning
    given = {
        "n_neighbors": tuning.k,
        "metric": tuning.metric,
        "rule": tuning.rule,
        "features": tuning.features,
        "random_state": request.protocol.seed,
    }
    return {name: value for name, value in given.items() if value is not None}
