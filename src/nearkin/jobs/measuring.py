"""What the user asked `measure` for. Nothing heavy is imported here, so `--help` stays quick."""

import math
from dataclasses import dataclass

from nearkin.errors import InputError


@dataclass(frozen=True)
class Measuring:
    """The manifest's columns, by name or position, and how to measure what they name."""

    image: str | None = None
    region: str | None = None  # Without it, the whole image.
    lesion: str | None = None
    lesion_value: int | None = None  # Marks the lesion in a mask with several labels.
    window: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if self.window and not -math.inf < self.window[0] < self.window[1] < math.inf:
            raise InputError(f"--window is {self.window}. Give its low end, then a higher one.")
        if self.lesion_value is not None and self.lesion is None:
            raise InputError("--lesion-value needs the masks. Name their column with --lesion.")
