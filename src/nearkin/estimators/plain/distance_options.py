"""From scikit-learn's `metric`, `p` and `metric_params` to a distance that can be searched."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from nearkin.kernels.transforms import add_product
from nearkin.metrics import KINDS, ForeignMetric, Metric
from nearkin.search.searcher import Rows
from nearkin.stored import require, stored

_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "p": "minkowski",
}
_NEEDED = {"seuclidean": "V", "mahalanobis": "VI", "pyfunc": "func"}


@stored("distance")
@dataclass(frozen=True)
class Distance:
    """A metric between rows, once `origin` is taken from them and they are multiplied by `factors`.

    `factors` has one for each column, or is a matrix, or is None to leave the rows as they are.
    """

    metric: Metric | ForeignMetric
    factors: NDArray[np.float64] | None = None
    origin: NDArray[np.float64] | None = None

    def check(self, columns: int) -> None:
        """Refuse factors that are not for rows of this many columns. The kernel would not."""
        if self.factors is not None:
            fits = self.factors.shape in ((columns,), (columns, columns))
            fits = fits and self.origin is not None and self.origin.shape == (columns,)
            require(fits, "the distance does not fit")

    def apply(self, rows: Rows) -> Rows:
        if self.factors is None:
            return rows
        centered = (rows.toarray() if issparse(rows) else rows) - self.origin
        if self.factors.ndim == 1:
            return centered * self.factors
        points = np.zeros(centered.shape)
        add_product(np.ascontiguousarray(centered), np.ascontiguousarray(self.factors), points)
        return points


def effective_metric(metric: Any, p: float | None, given: Any) -> tuple[Any, dict[str, Any]]:
    """Return scikit-learn's `effective_metric_` and `effective_metric_params_`."""
    parameters = dict(given or {})
    if "p" in parameters and p is not None:
        message = "Parameter p is found in metric_params, so the estimator's own p is ignored."
        warnings.warn(message, SyntaxWarning, stacklevel=5)
    if metric != "minkowski":
        return metric, parameters
    p, weights = parameters.pop("p", p or 2), parameters.pop("w", None)
    name = Metric("minkowski", p).name
    if name != "minkowski" and weights is None:
        return name, parameters
    return metric, {**parameters, "p": p, "w": weights}


def distance_for(metric: Any, parameters: dict[str, Any], rows: Rows) -> Distance:
    """Choose our own kernel wherever there is one."""
    name = _ALIASES.get(metric, metric) if isinstance(metric, str) else None
    columns = rows.shape[1]
    if name == "mahalanobis" and "V" in parameters:
        parameters = {"VI": np.linalg.inv(parameters["V"])}
    if name in _NEEDED and _NEEDED[name] not in parameters:
        raise ValueError(f"The {name} metric needs metric_params={{{_NEEDED[name]!r}: ...}}.")
    if name == "pyfunc":
        rest = dict(parameters)
        return Distance(ForeignMetric(rest.pop("func"), rest))
    own, factors = Metric(), None
    if name == "seuclidean":
        factors = _numbers(parameters, "V", (columns,)) ** -0.5
    elif name == "mahalanobis":
        inverse = _numbers(parameters, "VI", (columns, columns))
        values, axes = np.linalg.eigh((inverse + inverse.T) / 2)
        factors = axes * np.sqrt(values.clip(0))
    elif name == "minkowski":
        own = Metric(name, parameters.get("p", 2))
        if parameters.get("w") is not None:
            weights = _numbers(parameters, "w", (columns,))
            factors = np.where(weights > 0, weights ** (1 / own.p), 0.0)
    elif name in KINDS and not parameters:
        own = Metric(name)
    else:
        return Distance(ForeignMetric(name or metric, parameters))
    if factors is None:
        return Distance(own)
    if issparse(rows):
        raise ValueError(f"Metric {name!r} with weights is not valid for sparse input.")
    if not np.isfinite(factors).all():
        raise ValueError("A variance in metric_params['V'] is 0. Leave that column out.")
    # Moving to the least corner keeps the digits that a large offset would take from a product.
    return Distance(own, factors, rows.min(axis=0).astype(np.float64))


def _numbers(parameters: dict[str, Any], key: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    values = np.asarray(parameters[key], np.float64)
    if values.shape != shape:
        raise ValueError(f"metric_params[{key!r}] has shape {values.shape}, but X needs {shape}.")
    if not np.isfinite(values).all() or (values.ndim == 1 and values.min() < 0):
        raise ValueError(f"metric_params[{key!r}] holds a negative, infinite or NaN value.")
    return values
