"""How a job tells its caller what it is doing, and what to look at afterwards."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes the name of a stage, and the share of it that is done or None if that is not known.
Progress = Callable[[str, float | None], None]


def silent(stage: str, done: float | None) -> None:
    """Show nothing."""


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yield a list that, after the block, holds each sentence that the library warned with."""
    sentences: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield sentences
    meant = [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    # Each fold repeats a warning with its own counts, so the first of each kind stands for all.
    kinds: dict[str, str] = {}
    for sentence in meant:
        kinds.setdefault("".join(filter(str.isalpha, sentence)), sentence)
    sentences.extend(kinds.values())
