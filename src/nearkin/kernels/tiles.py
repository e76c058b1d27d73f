"""Scoring a tile of queries against rows on their 8-bit codes, with what the CPU offers.

A 32-bit word holds several codes of one row, and a vector holds one word from each of several rows.
Only the step that multiplies two words and adds up the products differs between CPUs.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from numba import int64
from numba.core.registry import cpu_target

from nearkin.kernels.distances import EUCLIDEAN
from nearkin.kernels.vectors import I1, I8, I16, I32, Memory, Value, instruction, loop


def _vpdpbusd(total: Value, x: Value, y: Value) -> Value:
    return total.call(f"llvm.x86.avx512.vpdpbusd.{32 * total.lanes}", x, y)


def _udot(total: Value, x: Value, y: Value) -> Value:
    return total.call("llvm.aarch64.neon.udot.v4i32.v16i8", x, y)


def _pairs(total: Value, x: Value, y: Value) -> Value:
    """Portable. On x86 this is one `pmaddwd`."""
    products = x.cast("sext", I32) * y.cast("sext", I32)
    even, odd = (products.pick(range(first, x.lanes, 2)) for first in (0, 1))
    return total + (even + odd)


class Path(NamedTuple):
    """How one family of CPUs scores. A tile's `queries` x `vectors` sums fill its registers."""

    name: str
    needs: str
    dot: Callable[[Value, Value, Value], Value]
    code_bytes: int
    lanes: int
    vectors: int
    queries: int
    query_shift: int = 0  # What to take from a query's codes, where that side is signed.


_PATHS = (
    Path("avx512-vnni", "+avx512vnni", _vpdpbusd, 1, 16, 3, 8, query_shift=128),
    Path("avx512", "+avx512bw", _pairs, 2, 16, 3, 8),
    Path("avx-vnni", "+avxvnni", _vpdpbusd, 1, 8, 3, 4, query_shift=128),
    Path("avx2", "+avx2", _pairs, 2, 8, 2, 5),
    Path("arm-dot", "+dotprod", _udot, 1, 4, 4, 6),
    Path("portable", "", _pairs, 2, 4, 2, 4),
)
_FEATURES = {"", *cpu_target.target_context.codegen().magic_tuple()[2].split(",")}
PATH = next(path for path in _PATHS if path.needs in _FEATURES)
TILE_ROWS, TILE_QUERIES = PATH.lanes * PATH.vectors, PATH.queries
CODE = I8 if PATH.code_bytes == 1 else I16


def _vectors(memory: Memory) -> list[Value]:
    return [(memory + j * PATH.lanes).load(PATH.lanes) for j in range(PATH.vectors)]


@instruction(int64, constants=1)
def score_tile(
    norm: int, tiles: Memory, tile: Value, asking: Memory, floors: Memory, scores: Memory
) -> Value:
    """Return a bit for each query with a row that reaches its floor; if any, store all scores.

    A tile is (1 + words, rows) and starts with each row's bias. A score is that bias plus Σxq for
    Euclidean distance, or plus Σmin(x, q) for Manhattan. Either way the distance between the codes,
    squared or not, is the query's own size less twice the score.
    """
    words = tiles[tile]

    def add_word(word: Value, *sums: Value) -> list[Value]:
        xs, added = [x.view(CODE) for x in _vectors(words[word + 1])], []
        for i in range(TILE_QUERIES):
            q = (asking[i] + word).scalar().splat(PATH.lanes).view(CODE)
            for j, x in enumerate(xs):
                factors = (x, q) if norm == EUCLIDEAN else (x.apply("umin", q), x.like(1))
                added.append(PATH.dot(sums[i * PATH.vectors + j], *factors))
        return added

    sums = loop(words.shape[0] - 1, _vectors(words[0]) * TILE_QUERIES, add_word)
    hits = tile.like(0)
    for i in range(TILE_QUERIES):
        best = reduce(Value.at_least, sums[i * PATH.vectors : (i + 1) * PATH.vectors])
        hits |= tile.like(0).where((best >= floors[i].scalar()).bits().equals(0), 1 << i)
    with tile.builder.if_then((hits > 0).ir, likely=False):
        for place, total in enumerate(sums):
            (scores + place * PATH.lanes).store(total)
    return hits


@instruction(int64)
def survivors(scores: Memory, floors: Memory, slot: Value) -> Value:
    """Return a bit for each row of the tile whose score reaches one query's floor."""
    masks = [(each >= floors[slot].scalar()).bits() for each in _vectors(scores[slot])]
    return reduce(Value.__or__, (mask << j * PATH.lanes for j, mask in enumerate(masks)))


@instruction(int64)
def best_lane(scores: Memory, slot: Value) -> Value:
    """Return the first row of the tile with one query's highest score."""
    vectors = _vectors(scores[slot])
    best = reduce(Value.at_least, vectors).across(Value.at_least)
    masks = [each.equals(best).bits() << j * PATH.lanes for j, each in enumerate(vectors)]
    return reduce(Value.__or__, masks).call("llvm.cttz.i64", best.wrap(I1(0)))
