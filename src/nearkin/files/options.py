"""What the user can settle about how a file is read."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from nearkin.errors import InputError

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file."""

    sheet: str | None = None  # A name, or a position from 1.
    encoding: str | None = None
    separator: str | None = None  # A space stands for any run of white space.
    header: int | None = None  # The line of the column names, from 1; 0 if there is none.
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    labels: Path | None = None

    def __post_init__(self) -> None:
        separator = _SEPARATOR_NAMES.get(self.separator or "", self.separator)
        object.__setattr__(self, "separator", separator)
        object.__setattr__(self, "missing", tuple(str(code).strip() for code in self.missing or ()))
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f"--separator is {separator!r}. Give one character, tab or space.")
        if self.header is not None and self.header < 0:
            raise InputError(f"--header is {self.header}. Give a line number, or 0 for none.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal is {self.decimal!r}. Give '.' or ','.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order is {self.date_order!r}. Give dmy, mdy or ymd.")
        try:
            codecs.encode("a", self.encoding or "utf-8").hex()
        except (LookupError, TypeError, AttributeError):
            raise InputError(
                f"--encoding {self.encoding!r} is unknown. Give one such as utf-8, gbk or cp1252."
            ) from None
