"""Quick judgements of single cells, for working out a file's layout from its first rows."""

import re
from functools import lru_cache

# These stand for a missing cell in a column of any kind, unless it shows that one is a value.
MARKERS = frozenset(
    {"", "?", "??", "???", "-", "--", "---", "–", "—", "NA", "N/A", "n/a", "N/a", "N.A.", "n.a."}
    | {"NaN", "nan", "NAN", "NaT", "NULL", "null", "Null", "<NA>", "<null>", "(null)", "\\N"}
    | {"#N/A", "#NA", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# These do so only among numbers and dates: as a category, "none" is an answer.
_GAP = re.compile(r"(?i)[\W_]*|n[./]?[ad]\.?|nan|null|none|nil|missing|无|缺失")
_CURRENCY = "[$€£¥￥₹₩₽]"
_NUMBER = re.compile(
    rf"[-+−(]?{_CURRENCY}?\s?[-+−]?(\d+([.,'’\s]\d{{2,3}})*[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?"
    rf"\s?(%|{_CURRENCY})?[-)]?"
)
MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MOMENT = re.compile(
    r"(?i)\d{1,4}[-/.年]\d\d?[-/.月]\d.*|\d{4}[-/年]\d\d月?|\d\d?:\d\d.{0,12}"
    rf"|(\w+,? )?(\d\d?\w*[- /])?({MONTH})[a-z]*\.?[- /]\d\d?\b.*"
    rf"|(\w+,? )?(\d\d?\w*[- /])?({MONTH})[a-z]*[.,]?[- /]\d{{4}}\b.*"
)
_MEASURE = re.compile(r"[-+]?\d[\d.,]* [^\d\s]{1,6}")


def is_gap(cell: str) -> bool:
    """Whether a trimmed cell stands for a missing number or date."""
    return cell in MARKERS or _GAP.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a trimmed cell is a number in some country's spelling."""
    return len(cell) < 60 and _NUMBER.fullmatch(cell) is not None


def is_moment(cell: str) -> bool:
    """Whether a trimmed cell looks like a date or a time."""
    return len(cell) < 60 and _MOMENT.fullmatch(cell) is not None


@lru_cache(2**12)  # The first rows are judged several times over.
def is_value(cell: str) -> bool:
    """Whether a trimmed cell is a number, a measure or a date, and so hardly a column's name."""
    return is_number(cell) or is_moment(cell) or _MEASURE.fullmatch(cell) is not None
