"""The fastest solver that meets the requirements on every problem, and why each other lost."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from svmbench.analysis.noise import is_tie
from svmbench.analysis.ranking import error_of_mean, shifted_geometric_mean
from svmbench.config import KernelSettings
from svmbench.formulation import ClassWeight, Formulation
from svmbench.recommend.extrapolation import Estimate
from svmbench.recommend.requirements import Cause, Entry, Rejection, Requirements, shortfall
from svmbench.solvers.reference import SolverRef


@dataclass(frozen=True)
class Setup:
    """Everything that it takes to read one problem's data, pose it, and solve it as it was timed.

    Attributes
    ----------
    reading : mapping
        The arguments of `read_data` that differ from their defaults.
    raw : bool
        Whether the rows may have text, gaps or identifiers.
    classes : tuple of tuple of str
        The labels of each class as the data spells them, where they are known.
    scores : mapping
        The model's, by their result columns, if it was fitted to these rows.
    primal, setting
        Whether the solver gives a hyperplane, and the tolerance that it was timed at.
    weighted : bool
        Whether the data's file gives its rows weights.
    trial, why : str
        For a run: the trial, and how its problem was chosen among the others.
    """

    problem: str
    kernel: KernelSettings
    formulation: Formulation
    class_weight: ClassWeight
    reading: Mapping[str, Any]
    scale: str
    raw: bool
    solver: SolverRef
    threads: int
    install: str
    classes: tuple[tuple[str, ...], ...] = ()
    scores: Mapping[str, float] = field(default_factory=dict)
    primal: bool = False
    setting: float | None = None
    weighted: bool = False
    trial: str = ""
    why: str = ""


@dataclass(frozen=True)
class Qualifier:
    """A solver that qualifies: its mean time, that time's relative error, and its most memory."""

    entries: tuple[Entry, ...]
    time: Estimate
    noise: float
    memory: Estimate | None

    @property
    def solver(self) -> str:
        return self.entries[0].solver


@dataclass(frozen=True)
class Recommendation:
    """The answer.

    Attributes
    ----------
    qualifiers : sequence of Qualifier
        The solvers that qualify, the fastest first.
    tied : sequence of str
        Those within noise of the first. They are not among the rejected.
    untried : sequence of str
        The solvers that have not had their turn. While there are any, there is no winner.
    setup : Setup or None
        The winner's settings, on one problem.
    kinds : mapping
        The answer for each kind of problem, if there are several kinds.
    left_out : mapping
        Why each problem that could not count was left out.
    """

    needs: Requirements
    problems: Sequence[str]
    qualifiers: Sequence[Qualifier]
    tied: Sequence[str]
    rejected: Mapping[str, Rejection]
    untried: Sequence[str] = ()
    setup: Setup | None = None
    kinds: Mapping[str, "Recommendation"] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)

    @property
    def solver(self) -> str | None:
        return self.qualifiers[0].solver if self.qualifiers and not self.untried else None

    @property
    def nearest(self) -> Rejection | None:
        """If none qualifies, the solver and limit that come closest."""
        if self.qualifiers or self.untried:
            return None
        misses = [miss for miss in self.rejected.values() if miss.cause is not Cause.FAILED]
        # A solve that was stopped at a limit may be any distance from meeting it.
        return min(
            misses, key=lambda miss: (math.isinf(miss.entry.error), miss.excess), default=None
        )


def choose(entries: Iterable[Entry], needs: Requirements) -> Recommendation:
    """Judge solvers that each have one entry for every problem."""
    by_solver: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        by_solver[entry.solver].append(entry)
    qualifiers, rejected, untried = [], {}, []
    for solver, own in by_solver.items():
        if not all(entry.tried for entry in own):
            untried.append(solver)
        elif misses := [miss for entry in own if (miss := shortfall(entry, needs))]:
            worst = max(misses, key=lambda miss: miss.excess)
            rejected[solver] = replace(worst, problems=len(misses))
        else:
            qualifiers.append(_qualifier(own))
    qualifiers.sort(key=lambda qualifier: qualifier.time.value)
    tied, slower = [], {}
    for other in [] if untried else qualifiers[1:]:
        best = qualifiers[0]
        if is_tie(other.time.value / best.time.value, math.hypot(other.noise, best.noise)):
            tied.append(other.solver)
        else:
            slower[other.solver] = Rejection(Cause.SLOWER, other.entries[0])
    problems = list(dict.fromkeys(entry.problem for own in by_solver.values() for entry in own))
    return Recommendation(needs, problems, qualifiers, tied, slower | rejected, untried)


def _qualifier(entries: Sequence[Entry]) -> Qualifier:
    times = [entry.time for entry in entries if entry.time]
    value = shifted_geometric_mean([time.value for time in times])
    low = shifted_geometric_mean([time.low for time in times])
    high = shifted_geometric_mean([time.high for time in times])
    from_rows = min((time.from_rows for time in times if time.from_rows), default=None)
    noise = error_of_mean([time.value for time in times], [entry.noise for entry in entries])
    memory = max((e.memory for e in entries if e.memory), key=lambda m: m.value, default=None)
    return Qualifier(tuple(entries), Estimate(value, low, high, from_rows), noise, memory)
