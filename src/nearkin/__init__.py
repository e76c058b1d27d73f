"""k-nearest-neighbour classification, regression and search."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `nearkin --help` pays for neither Numba nor scikit-learn.
_HOMES = {
    "AutoKNNClassifier": "estimators.auto.estimators",
    "AutoKNNRegressor": "estimators.auto.estimators",
    "FuzzyID3Classifier": "estimators.fuzzy_id3",
    "InputError": "errors",
    "KNeighborsClassifier": "estimators.plain.classifier",
    "KNeighborsRegressor": "estimators.plain.regressor",
    "KNeighborsTransformer": "estimators.plain.neighbors",
    "NearestNeighbors": "estimators.plain.neighbors",
    "OLPClassifier": "estimators.olp",
    "RadiusNeighborsClassifier": "estimators.plain.radius",
    "RadiusNeighborsRegressor": "estimators.plain.radius",
    "TableKNNClassifier": "estimators.plain.table",
    "TableKNNRegressor": "estimators.plain.table",
    "TextVectorizer": "features.text.vectorizer",
    "TwoStageClassifier": "estimators.two_stage",
    "choose_k": "estimators.plain.choosing",
    "attach": "estimators.plain.sharding",
    "load": "model_file",
    "save": "model_file",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearkin' has no attribute {name!r}")
    return getattr(import_module(f"nearkin.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
