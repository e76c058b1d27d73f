"""The usual other learners, each given the columns in the form that suits it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.utils import _safe_indexing

from nearkin.features.columns import read_training
from nearkin.threads import thread_count

SVM_ROWS = 20_000  # Its fit takes time in proportion to the square of the rows, or more.
_MOST_LEVELS = 100
_SCALERS = {"zscore": StandardScaler(), "minmax": MinMaxScaler(), "none": None}


class Prepared(BaseEstimator):
    """Gives a learner scaled numbers, one-hot categories and TF-IDF of the `texts` columns.

    A missing number becomes the median, and is flagged. Past `most_rows`, it learns from a sample.
    """

    def __init__(
        self,
        learner: Any = None,
        scale: str = "zscore",
        texts: tuple[str, ...] = (),
        most_rows: int | None = None,
    ) -> None:
        self.learner, self.scale, self.texts, self.most_rows = learner, scale, texts, most_rows

    def fit(self, X: Any, y: NDArray[Any]) -> Self:
        if self.most_rows is not None and len(y) > self.most_rows:
            rows = np.sort(np.random.default_rng(0).permutation(len(y))[: self.most_rows])
            X, y = _safe_indexing(X, rows), y[rows]
        self.n_trained_, self._steps = len(y), {}
        self.learner_ = self._learn(*self._parts(X), y)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self.learner_.predict(self._joined(*self._parts(X)))

    def _learn(self, numbers: NDArray[Any], counts: Any, y: NDArray[Any]) -> Any:
        return clone(self.learner).fit(self._joined(numbers, counts), y)

    def _joined(self, numbers: NDArray[Any], counts: Any) -> Any:
        if self.texts:
            return sparse.hstack([numbers, counts], format="csr")
        return np.hstack([numbers, counts.toarray()]) if counts.shape[1] else numbers

    def _parts(self, X: Any) -> tuple[NDArray[Any], Any]:
        """Return the numbers, and a sparse matrix of the flags, levels and terms."""
        numbers, counts = np.zeros((X.shape[0], 0)), [sparse.csr_matrix((X.shape[0], 0))]
        if X.shape[1] > len(self.texts):
            numbers, levels = self._cells(X.drop(self.texts) if self.texts else X)
            gaps = np.isnan(numbers)
            gappy = self._steps.setdefault("gappy", gaps.any(axis=0))
            counts.append(sparse.csr_matrix(gaps[:, gappy]))
            if numbers.shape[1]:
                filler = SimpleImputer(strategy="median", keep_empty_features=True)
                numbers = self._through("fill", filler, numbers)
                numbers = self._through("scale", _SCALERS[self.scale], numbers)
            if levels.shape[1]:
                one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_LEVELS)
                counts.append(self._through("levels", one_hot, levels))
        for name in self.texts:
            from nearkin.features.text.vectorizer import TextVectorizer

            counts.append(self._through(f"text {name}", TextVectorizer(), X[name].fill_null("")))
        return numbers, sparse.hstack(counts, format="csr", dtype=np.float64)

    def _cells(self, X: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        if "columns" in self._steps:
            cells = self._steps["columns"].cells(X, type(self).__name__)
        else:
            self._steps["columns"], cells = read_training(X)
        nominal = np.array(self._steps["columns"].kinds()) == "category"
        return cells[:, ~nominal], cells[:, nominal]

    def _through(self, name: str, step: Any, values: Any) -> Any:
        """Pass values through a step, which the training rows fit."""
        if step is None:
            return values
        if name in self._steps:
            return self._steps[name].transform(values)
        self._steps[name] = clone(step)
        return self._steps[name].fit_transform(values)


class NaiveBayes(Prepared):
    """Gaussian for numbers, and by frequency for the rest: a bell on one-hot columns is unfair."""

    def _learn(self, numbers: NDArray[Any], counts: Any, y: NDArray[Any]) -> Any:
        self.classes_, sizes = np.unique(y, return_counts=True)
        self._log_priors = np.log(sizes / len(y))
        varies = numbers.size and np.ptp(numbers, axis=0).any()
        by_frequency = MultinomialNB(alpha=0.03 if self.texts else 1)  # TF-IDF weights are small.
        return (
            GaussianNB().fit(numbers, y) if varies else None,
            by_frequency.fit(counts, y) if counts.shape[1] else None,
        )

    def predict(self, X: Any) -> NDArray[Any]:
        evidence = np.tile(self._log_priors, (X.shape[0], 1))
        for learner, part in zip(self.learner_, self._parts(X), strict=True):
            if learner is not None:
                evidence += learner.predict_joint_log_proba(part) - self._log_priors
        return self.classes_[evidence.argmax(axis=1)]


def rivals(
    classify: bool, scale: str = "zscore", texts: tuple[str, ...] = (), seed: int = 0
) -> dict[str, Any]:
    """Return scikit-learn's learners with their default settings, by name."""
    growing = {"n_jobs": thread_count(), "random_state": seed}
    most = None if texts else SVM_ROWS
    if classify:
        return {
            "naive_bayes": NaiveBayes(None, scale, texts),
            "svm": Prepared(LinearSVC(random_state=seed) if texts else SVC(), scale, texts, most),
            "forest": Prepared(RandomForestClassifier(**growing), scale, texts),
        }
    machine = LinearSVR(random_state=seed) if texts else SVR()
    on_scaled_target = TransformedTargetRegressor(machine, transformer=StandardScaler())
    return {
        "linear": Prepared(RidgeCV(), scale, texts),
        "svm": Prepared(on_scaled_target, scale, texts, most),
        "forest": Prepared(RandomForestRegressor(**growing), scale, texts),
    }
