"""What a trial is asked to do."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from svmbench.formulation import Array, Family, Matrix
from svmbench.formulation.certificate.primal import flattened
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP

if TYPE_CHECKING:  # workers have no other need of the config's libraries
    from svmbench.config import Limits


@dataclass(frozen=True, eq=False)
class GridPath:
    """A grid's fits on one fold and kernel, which share a `Gram`, and the fold's held-out rows."""

    fold: int
    families: tuple[Family, ...]
    X_test: Matrix | None = None
    y_test: Array | None = None

    def fresh(self) -> Self:
        """With nothing cached, as `Family.fresh` is, and still one `Gram`."""
        gram = self.families[0].fresh().gram
        return replace(self, families=tuple(replace(one, gram=gram) for one in self.families))


@dataclass(frozen=True, eq=False)
class PosedProblem:
    """What is solved, and the rows that score the answer. Only worker processes compute on it.

    ``y`` has the training rows' labels as given, which for one class are no part of ``qp``.
    A cross-validated grid has ``paths``. Its ``qp`` is their first fit, and its answer is a list
    with one for each fit.
    """

    qp: Family
    X_test: Matrix | None = None
    y_test: Array | None = None
    y: Array | None = None
    paths: tuple[GridPath, ...] = ()

    @property
    def fits(self) -> list[Family]:
        return [family for path in self.paths for family in path.families] or [self.qp]

    def fresh(self) -> Self:
        return replace(self, qp=self.qp.fresh(), paths=tuple(path.fresh() for path in self.paths))


def as_numbers(answer: Any) -> Array:
    """α, a hyperplane or a grid's list of them, end to end."""
    if isinstance(answer, list):
        return np.concatenate([flattened(one) for one in answer])
    return flattened(answer)


@dataclass(frozen=True, eq=False)
class Task:
    """One solver on one problem. A tolerance of None runs the back end at its own settings.

    The search begins at ``first_setting`` or else the tolerance, and tries looser settings only
    if ``loosen``. ``start`` is an α to start from. ``calibrated`` also times the machine.
    """

    problem: PosedProblem
    solver: SolverRef
    tolerance: float | None
    threads: int
    limits: "Limits"
    repeats: int = 1
    first_setting: float | None = None
    loosen: bool = True
    start: Array | None = None
    calibrated: bool = False
    max_iter: int | None = None

    @property
    def gap(self) -> float:
        return self.tolerance or DEFAULT_SETTINGS_GAP

    @property
    def opening_setting(self) -> float | None:
        return self.first_setting or self.tolerance
