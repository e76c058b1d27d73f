"""The library of a plain estimator whose rows are shards. Each shard is a small library itself."""

from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from nearkin.estimators.plain.distance_options import Distance
from nearkin.estimators.rows.labels import Classes, checked_weights, checked_y
from nearkin.estimators.rows.library import Arrivals, Library, checked_top
from nearkin.rules.answers import Answers, Labels, Targets
from nearkin.rules.voters import Voters
from nearkin.search import Index
from nearkin.shards.arrays import ShardedArray
from nearkin.shards.blocks import Block
from nearkin.shards.index import ShardedIndex
from nearkin.shards.origin import Origin
from nearkin.shards.store import Store, unsupported
from nearkin.stored import require, stored

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


@stored("plain.shards")
@dataclass(frozen=True)
class ShardPlan:
    """How to make a library of each block. A model file holds this in place of the rows.

    `outputs` is the number of columns of `y`, which is 0 with no `y`.
    """

    origin: Origin
    columns: int
    distance: Distance
    algorithm: str
    recall: float
    outputs: int
    classes: tuple[Classes, ...]
    is_flat: bool

    def check_loaded(self) -> None:
        require(self.origin.rows > 0 and self.columns > 0, "the shards are empty")
        require(len(self.classes) in (0, self.outputs), "the classes do not fit the outputs")
        require(getattr(self.distance.metric, "metric", None) != "precomputed", "a wrong metric")
        self.distance.check(self.columns)

    def build(self, block: Block, start: int) -> tuple[Library, int]:
        """Index a block, on its worker. Its classes are those of the whole."""
        rows = check_array(block.X, ensure_all_finite=False)
        points = self.distance.apply(rows)
        index = Index(points, self.distance.metric, self.algorithm, self.recall)
        answers = self._answers(block.given["y"]) if self.outputs else None
        weights = checked_weights(block.given.get("sample_weight"), len(rows))
        cells = None if points is rows else rows
        library = Library(
            index, len(rows), answers=answers, classes=self.classes, weights=weights, cells=cells
        )
        arrays = index.rows, answers, weights, cells
        return library, sum(each.nbytes for each in arrays if each is not None)

    def _answers(self, y: NDArray[Any]) -> NDArray[Any]:
        answers = checked_y(y, len(y), bool(self.classes)).reshape(len(y), -1)
        codes = [each.places(labels) for each, labels in zip(self.classes, answers.T, strict=False)]
        return np.column_stack(codes) if codes else answers

    def opened(self, store: Store | None = None) -> "ShardedLibrary":
        """Return the library. Unless `store` has them, its shards are read on first use."""
        store = store or Store(self.origin, self.build)
        count, width = self.origin.rows, (self.columns,)
        return ShardedLibrary(
            index=ShardedIndex(
                store, attrgetter("index"), self.distance.metric, count, self.columns
            ),
            issued=count,
            answers=ShardedArray(store, attrgetter("answers"), (self.outputs,)),
            classes=self.classes,
            is_flat=self.is_flat,
            cells=ShardedArray(store, attrgetter("rows"), width),
            plan=self,
        )

    @property
    def index(self) -> ShardedIndex:
        """As a saved library has."""
        return self.opened().index

    @property
    def rows(self) -> ShardedArray:
        """As a saved library has."""
        return self.opened().rows


@dataclass(frozen=True, kw_only=True)
class ShardedLibrary(Library):
    """Nothing here grows with the rows: the index and every array of them are on the workers."""

    plan: ShardPlan

    def __reduce__(self) -> tuple[Any, ...]:
        return self.plan.opened, (self.index.store,)

    def saved(self) -> Any:
        return self.plan

    def oldest(self, count: int) -> Ints:
        raise unsupported("Listing or leaving out each row")

    def added(self, new: Arrivals) -> Library:
        raise unsupported("Adding rows")

    def removed(self, slots: Ints) -> Library:
        raise unsupported("Removing rows")

    def _enrol(self, class_weight: Any, balanced: bool) -> Voters:
        facts = self.index.store.survey(partial(_weighed, class_weight, balanced))
        count = sum(voters for voters, _ in facts)
        top = None if facts[0][1] is None else checked_top(max(top for _, top in facts))
        return _ShardedVoters(self, _Roll(class_weight, balanced, top), count)


class _Roll(NamedTuple):
    """Finds a shard's voters. `top` is the largest weight in any shard, if rows have weights."""

    class_weight: Any
    balanced: bool
    top: float | None

    def voters(self, library: Library) -> Voters:
        if (key := str(self)) not in library.remembered:
            weights = library.vote_weights(self.class_weight, self.balanced)
            library.remembered[key] = library.voters_of(
                None if weights is None else weights / (self.top or 1)
            )
        return library.remembered[key]

    def voting(self, library: Library) -> Any:
        voters = self.voters(library)
        return voters.index if voters.count else None

    def answers(self, output: int, name: str, library: Library) -> Any:
        return getattr(self.voters(library).answers[output], name)


def _weighed(class_weight: Any, balanced: bool, library: Library) -> tuple[Any, float | None]:
    """Return how many of a shard's rows vote, and their largest weight."""
    weights = library.vote_weights(class_weight, balanced)
    return (len(library), None) if weights is None else (np.count_nonzero(weights), weights.max())


class _ShardedAnswers(Answers):
    """Answers that are fetched for just the rows that vote."""

    def __init__(self, store: Store, roll: _Roll, output: int, slots: int) -> None:
        def array(name: str, *row_shape: int) -> Any:
            return ShardedArray(store, partial(roll.answers, output, name), row_shape)

        self.values, self.payload = array("values"), array("payload", slots)
        self._weights = None if roll.top is None else array("weights")

    def gather(self, rows: Ints) -> tuple[Ints, NDArray[Any], Floats]:
        flat = rows.ravel()
        here = Answers(self.values[flat], None if self._weights is None else self._weights[flat])
        return here.gather(np.arange(rows.size).reshape(rows.shape))


class _ShardedLabels(_ShardedAnswers, Labels):
    def __init__(self, store: Store, roll: _Roll, output: int, classes: int) -> None:
        super().__init__(store, roll, output, classes * (1 if roll.top is None else 2))
        self.classes = classes


class _ShardedTargets(_ShardedAnswers, Targets):
    def __init__(self, store: Store, roll: _Roll, outputs: int) -> None:
        super().__init__(store, roll, 0, outputs + 1)
        self.outputs = outputs


class _ShardedVoters(Voters):
    def __init__(self, library: ShardedLibrary, roll: _Roll, count: int) -> None:
        whole, store = library.index, library.index.store
        answers: list[Answers] = [
            _ShardedLabels(store, roll, output, len(classes))
            for output, classes in enumerate(library.classes)
        ]
        super().__init__(whole, answers or [_ShardedTargets(store, roll, library.plan.outputs)])
        self.index = ShardedIndex(store, roll.voting, whole.metric, count, whole.columns)
        self.count = count

    @property
    def numbers(self) -> Ints:
        raise unsupported("This rule")

    def numbers_at(self, places: Ints) -> Ints:
        if self.count < len(self.stored):
            raise unsupported("With rows of weight 0, this")
        return places
