"""Search with no labels."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn import neighbors

from nearkin.estimators.plain.searching import KSearching, RadiusSearching
from nearkin.estimators.plain.sharding import sharding


class NearestNeighbors(KSearching, RadiusSearching, neighbors.NearestNeighbors):
    """Nearest-neighbour and radius search, with scikit-learn's parameters and methods.

    `n_jobs=None` uses every core, and `leaf_size` has no effect. Search is exact unless `recall`,
    the share of the true neighbours to be found, is under 1.

    >>> NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]]).kneighbors([[6, 8]])
    (array([[0., 5.]]), array([[2, 1]]))
    """

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs, self.recall = n_jobs, recall

    @sharding
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Store a copy of `X`, of shape (rows, columns)."""
        self._held = self._new_library(X)
        return self


class KNeighborsTransformer(KSearching, neighbors.KNeighborsTransformer):
    """Turn rows into a graph of their nearest stored rows, for t-SNE, Isomap or DBSCAN.

    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 4., 0.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        recall: float = 1.0,
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self.metric, self.p, self.metric_params = metric, p, metric_params
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.n_jobs, self.recall = n_jobs, recall

    @sharding
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Store a copy of `X`, of shape (rows, columns)."""
        self._held = self._new_library(X)
        return self

    @property
    def _n_features_out(self) -> int:
        return self._library.issued
