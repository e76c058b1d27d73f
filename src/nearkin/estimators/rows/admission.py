"""Which arriving rows are worth storing, and which stored rows make room for them."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import InputError
from nearkin.estimators.rows.labels import check_alike
from nearkin.estimators.rows.library import Arrivals, Library
from nearkin.search.balls import Balls, in_batches
from nearkin.search.merged import Merged, index_like

Ints = NDArray[np.int64]

_BLOCK = 1024


def misclassified(
    library: Library, new: Arrivals, guess: Callable[[Library, Arrivals], NDArray[Any]]
) -> Library:
    """Add each row that is misclassified when its turn comes."""
    if not library.classes or new.y is None:
        raise InputError("Only a classifier can admit the misclassified. Pass all, or a distance.")
    for classes, labels in zip(library.classes, new.y.T, strict=True):
        check_alike(classes.labels, labels)
    start, ahead = 0, 16
    while start < len(new):
        some = new.take(slice(start, start + ahead))
        wrong = (guess(library, some).reshape(len(some), -1) != some.y).any(axis=1)
        right = int(wrong.argmax()) if wrong.any() else len(some)
        if wrong.any():
            library = library.added(some.take(slice(right, right + 1)))
        start, ahead = start + right + wrong.any(), min(2 * right + 4, _BLOCK)
    return library


def distant(library: Library, new: Arrivals, least: float, threads: int) -> Library:
    """Add each row that is farther than `least` from every classmate stored before it."""
    for start in range(0, len(new), _BLOCK):
        some = new.take(slice(start, start + _BLOCK))
        groups = _groups(library, some)
        is_new = np.ones(len(some), bool)
        for batch, balls in in_batches(len(some), _finder(library.index, some, least, threads)):
            owners = balls.spread(np.arange(len(some))[batch])
            is_new[owners[_are_classmates(library, balls.rows, some, owners)]] = False
        among = _finder(index_like(library.index, some.points), some, least, threads)(slice(None))
        for row, near in enumerate(among.pieces(among.rows)):
            earlier = near[(near < row) & (groups[near] == groups[row])]
            is_new[row] &= not is_new[earlier].any()
        if is_new.any():
            library = library.added(some.take(np.flatnonzero(is_new)))
    return library


def _finder(index: Any, new: Arrivals, radius: float, threads: int) -> Callable[[slice], Balls]:
    return lambda batch: Balls(*index.within(new.points[batch], radius, threads))


def _groups(library: Library, new: Arrivals) -> NDArray[Any]:
    """Return each row's label. With no classes, or several outputs, the first or none counts."""
    return new.y[:, 0] if library.classes and new.y is not None else np.zeros(len(new))


def _are_classmates(library: Library, slots: Ints, new: Arrivals, rows: Ints) -> NDArray[np.bool_]:
    if not library.classes:
        return np.ones(len(slots), bool)
    return library.classes[0].labels[library.answers[slots, 0]] == _groups(library, new)[rows]


def oldest(library: Library, most: int, threads: int) -> Ints:
    """Return the slots of the oldest rows that must go for `most` to be left."""
    return _evicted(library, most, iter(library.oldest(len(library) - most + len(_sizes(library)))))


def crowded(library: Library, most: int, threads: int) -> Ints:
    """Return the slots of the rows that go if the one nearest a classmate goes, again and again.

    Of two rows that are each other's nearest, the older goes.
    """
    return _evicted(library, most, _by_crowding(library, threads))


def _evicted(library: Library, most: int, candidates: Iterator[int]) -> Ints:
    sizes = _sizes(library).tolist()
    evicted: list[int] = []
    if most < len(sizes):
        raise InputError(
            f"At most {most:,} rows may stay, but each of the {len(sizes):,} classes keeps one. "
            "Allow more rows."
        )
    while len(evicted) < len(library) - most:
        slot = next(candidates)
        code = library.answers[slot, 0] if library.classes else 0
        if sizes[code] > 1:
            sizes[code] -= 1
            evicted.append(slot)
    return np.sort(evicted)


def _sizes(library: Library) -> Ints:
    return library.classes[0].sizes if library.classes else np.array([len(library)])


def _by_crowding(library: Library, threads: int) -> Iterator[int]:
    """Yield slots to evict. Each is taken to be gone by the time that the next is asked for."""
    points, slots = library.index.rows, library.slots
    codes = library.answers[slots, 0] if library.classes else np.zeros(len(slots), np.int64)
    members = np.split(slots[codes.argsort(kind="stable")], _sizes(library).cumsum()[:-1])
    indexes = [Merged.subset(library.index, rows) for rows in members]

    def pairs(code: int, rows: Ints) -> Iterator[tuple[float, int, int, int]]:
        distances, nearest = indexes[code].nearest(points[rows], 1, threads, skipped=rows)
        found = distances[:, 0].tolist(), rows.tolist(), nearest[:, 0].tolist()
        return zip(*found, [code] * len(rows), strict=True)

    queue = [
        pair for code, rows in enumerate(members) if len(rows) > 1 for pair in pairs(code, rows)
    ]
    heapq.heapify(queue)
    gone: set[int] = set()
    while queue:
        _, slot, nearest, code = heapq.heappop(queue)
        if nearest not in gone:
            gone.add(slot)
            indexes[code] = _without(indexes[code], slot, library)
            yield slot
        elif len(indexes[code]) > 1:
            heapq.heappush(queue, next(pairs(code, np.array([slot]))))


def _without(index: Merged, slot: int, library: Library) -> Merged:
    index = index.removed(np.array([slot]))
    if len(index.gone) <= max(len(index) // 8, 32):
        return index
    return Merged.subset(library.index, np.setdiff1d(index.parts[0].numbers, index.gone))


EVICTIONS: dict[str, Callable[[Library, int, int], Ints]] = {"oldest": oldest, "crowded": crowded}
