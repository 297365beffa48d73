"""What the user requires of a solver, and whether one solver's result on one problem meets it."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from svmbench.errors import InputError, suggestion
from svmbench.recommend.extrapolation import Estimate
from svmbench.status import Status

_PERMISSIVE = re.compile(
    r"MIT(-0)?|0BSD|BSD(-[123]-Clause)?|Apache-2\.0|ISC|Zlib|BSL-1\.0|PSF-2\.0|Unlicense|CC0-1\.0",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Requirements:
    """A relative gap, and for each solve the seconds and bytes. None sets no limit."""

    tolerance: float | None = None
    time: float | None = None
    memory: int | None = None
    permissive: bool = False


@dataclass(frozen=True)
class Candidates:
    """The solvers to consider: ``only`` these if there are any, and never those ``excluded``."""

    only: Sequence[str] = ()
    excluded: Sequence[str] = ()

    def among(self, known: Sequence[str]) -> list[str]:
        for flag, names in (("--solver", self.only), ("--exclude", self.excluded)):
            for name in names:
                if name not in known:
                    raise InputError(f"{flag}: Unknown solver {name!r}. {suggestion(name, known)}")
        kept = [name for name in dict.fromkeys(self.only or known) if name not in self.excluded]
        if self.excluded and not kept:
            raise InputError("--exclude: That leaves no solver. Exclude fewer.")
        return kept


@dataclass(frozen=True)
class Entry:
    """One solver's result on one problem.

    Attributes
    ----------
    error : float
        The smallest tolerance that its answer certifies at, or infinity if there is no answer.
    time, memory : Estimate or None
        In seconds and bytes. For a solve that was stopped, what it had used by then.
    noise : float
        The relative standard error of the time.
    sample : int or None
        The rows that it failed on, if they were only a sample of the problem.
    tried : bool
        False if the budget ended before it had a fair turn.
    """

    solver: str
    problem: str
    licence: str
    status: Status
    message: str = ""
    error: float = math.inf
    time: Estimate | None = None
    memory: Estimate | None = None
    noise: float = 0.0
    sample: int | None = None
    tried: bool = True


class Cause(StrEnum):
    """Why a solver was not picked."""

    LICENCE = "licence"
    TOLERANCE = "tolerance"
    TIME = "time"
    MEMORY = "memory"
    FAILED = "failed"
    SLOWER = "slower"


@dataclass(frozen=True)
class Rejection:
    """A cause, with the entry that shows it best.

    Attributes
    ----------
    found, limit : float
        The solver's figure and the one to beat, where the cause has figures.
    problems : int
        On how many problems the solver falls short.
    """

    cause: Cause
    entry: Entry
    found: float = math.inf
    limit: float = 1.0
    problems: int = 1

    @property
    def excess(self) -> float:
        """By what factor the limit would have to give."""
        return self.found / self.limit


def shortfall(entry: Entry, needs: Requirements) -> Rejection | None:
    """The limit that ``entry`` misses by most, or None if it meets them all."""
    answered = entry.status in (Status.CERTIFIED, Status.INACCURATE) and entry.time is not None
    figures = [
        (Cause.TOLERANCE, entry.error if math.isfinite(entry.error) else 0.0, needs.tolerance),
        (Cause.TIME, entry.time.value if entry.time else 0.0, needs.time),
        (Cause.MEMORY, entry.memory.value if entry.memory else 0.0, needs.memory),
    ]
    missed = [
        Rejection(cause, entry, found, limit)
        for cause, found, limit in figures
        # A solve that was stopped at the limit needs more than it.
        if limit is not None and (found > limit or (found == limit and not answered))
    ]
    if needs.permissive and not is_permissive(entry.licence):
        return Rejection(Cause.LICENCE, entry)
    if missed:
        return max(missed, key=lambda rejection: rejection.excess)
    return None if answered and math.isfinite(entry.error) else Rejection(Cause.FAILED, entry)


def is_permissive(licence: str) -> bool:
    """Whether an SPDX expression can be met with permissive licences alone."""

    def holds(expression: str) -> bool:
        return any(
            all(_PERMISSIVE.fullmatch(term.split(" WITH ")[0].strip()) for term in terms)
            for terms in (choice.split(" AND ") for choice in expression.split(" OR "))
        )

    while inner := re.search(r"\(([^()]*)\)", licence):
        licence = licence.replace(inner[0], "MIT" if holds(inner[1]) else "other")
    return holds(licence)
