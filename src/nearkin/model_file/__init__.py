"""Saving and loading models. docs/model-file.md describes the format."""

import os
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from nearkin.model_file.archive import read_archive, write_archive
from nearkin.model_file.values import Decoder, Encoder, estimator_class, estimator_name

__all__ = ["load", "load_with_attachment", "save"]


def save(model: Any, path: str | os.PathLike[str], attachment: Any = None) -> None:
    """Write a fitted nearkin estimator to `path`, whole or not at all.

    The file holds the stored rows and their answers. A model with a callable in it is refused.
    """
    name = estimator_name(model)
    check_is_fitted(model)
    encode = Encoder()
    parameters, fitted = model.get_params(deep=False), _fitted_state(model)
    contents = {
        "estimator": name,
        "parameters": {key: encode(value, key) for key, value in parameters.items()},
        "fitted": encode(fitted, "data"),
        "attachment": encode(attachment, "attachment"),
    }
    write_archive(path, contents, encode.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator saved at `path`. Nothing in the file is run as code."""
    with read_archive(path) as (contents, read_array):
        return _estimator(contents, Decoder(read_array))


def load_with_attachment(path: str | os.PathLike[str]) -> tuple[Any, Any]:
    """Also return what `save` kept beside it. The caller has imported that value's classes."""
    with read_archive(path) as (contents, read_array):
        decode = Decoder(read_array)
        return _estimator(contents, decode), decode(contents["attachment"])


def _estimator(contents: dict[str, Any], decode: Decoder) -> Any:
    parameters = {key: decode(value) for key, value in contents["parameters"].items()}
    model = estimator_class(contents["estimator"])(**parameters)
    _restore(model, decode(contents["fitted"]))
    return model


def _fitted_state(model: Any) -> Any:
    """A plain estimator is no more than what it was fitted on."""
    if not hasattr(model, "_fit_X"):
        return model._fitted
    state = {"X": model._fit_X, "feature_names": getattr(model, "feature_names_in_", None)}
    if hasattr(model, "predict"):
        state |= {"y": model._targets(), "sample_weight": model._sample_weight}
    return state


def _restore(model: Any, state: Any) -> None:
    if not hasattr(model, "kneighbors"):
        if not is_dataclass(state):
            raise TypeError("the fitted state is of another estimator")
        model._fitted = state
        return
    names = state.pop("feature_names")
    model.fit(**state)
    if names is not None:
        model.feature_names_in_ = np.asarray(names, object)
