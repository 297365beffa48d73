"""Counts, sizes and users' text, worded the same in a message as in a report."""

import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence

MEGABYTE = 2**20
"""The unit of the ``peak_memory_mb`` column."""
MISSING = "–"

# Control characters drive a terminal, direction marks reorder a line, and a lone surrogate (from
# a file name that is not UTF-8) cannot be encoded.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_NUMBER = re.compile(r"\d+([.,]\d+)*(e[-+]?\d+)?( [kMGT]?i?B)?")


def printable(text: object) -> str:
    """One line that a terminal shows and does not obey: ESC becomes the four characters \\x1b."""
    line = re.sub(r"[\t\r\n]+", " ", str(text))
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], line)


def notice(text: str) -> None:
    """Tell the user something in one line on stderr, apart from the command's result."""
    print(printable(text), file=sys.stderr, flush=True)


def count_of(count: int, noun: str) -> str:
    """ "1 trial" or "2,000 trials"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def value_text(value: float | str) -> str:
    """A setting as it would be typed. Trials are named with it, and matched by their names."""
    return value if isinstance(value, str) else f"{value:.12g}"


def assignments(settings: Mapping[str, float | str]) -> list[str]:
    """As in "C=10" and "gamma=scale"."""
    return [f"{name}={value_text(value)}" for name, value in settings.items()]


def without_numbers(message: str) -> str:
    """What messages have in common if they differ only in their figures and sizes."""
    return _NUMBER.sub("", message)


def listed(phrases: Iterable[str], most: int = 20) -> str:
    """The first few phrases, and how many others there are."""
    phrases = list(phrases)
    rest = f" and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return ", ".join(phrases[:most]) + rest


def format_bytes(size: float | None) -> str:
    """Three significant digits, where 1 MB is 1,024 kB."""
    units = [(unit, 1024**power, 999.5) for power, unit in enumerate(("B", "kB", "MB", "GB"))]
    return in_units(size, (*units, ("TB", 1024**4, math.inf)))


def format_share(share: float | None) -> str:
    """A percentage that reads 100% only when it is."""
    if share is None or math.isnan(share):
        return MISSING
    return "100%" if share == 1 else f"{min(share, 0.999):.1%}"


def in_units(value: float | None, units: Sequence[tuple[str, float, float]]) -> str:
    """Three significant digits in the first (name, size, bound) that keeps them below its bound."""
    if value is None or math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞"
    unit, scaled = next((u, value / size) for u, size, below in units if abs(value) / size < below)
    decimals = 0 if abs(scaled) >= 99.95 or not scaled else 1 if abs(scaled) >= 9.995 else 2
    return f"{scaled:,.{decimals}f} {unit}"
