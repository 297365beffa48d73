"""What a solver is given, what it returns and what it declares about itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from svmbench.errors import InputError, UnsupportedError, suggestion
from svmbench.formulation import KERNEL_NAMES, Array, Certificate, DualQP, Family
from svmbench.formulation.certificate import merged
from svmbench.formulation.certificate.primal import checked_answer, joined
from svmbench.formulation.svms import TrainingSet


@dataclass(frozen=True, eq=False)
class Request:
    """How to solve one problem.

    Attributes
    ----------
    tolerance : float or None
        The relative gap to aim for, to be mapped to all of the back end's own tolerances.
        None asks for the back end's defaults.
    threads : int
    cache_bytes : int or None
        Memory that may go on kernel values. None leaves the amount to the solver.
    max_iter : int or None
        A limit on the back end's own iterations.
    start : ndarray or None
        A feasible α to start from, which a solver may ignore.
    setup_done : callable
        To be called once the back end's input is built. It splits the time in two.
    callback : callable or None
        Given while a solve is traced. Call it with α, or a `Hyperplane`, after each iteration.
    """

    tolerance: float | None
    threads: int = 1
    cache_bytes: int | None = None
    max_iter: int | None = None
    start: Array | None = None
    setup_done: Callable[[], None] = lambda: None
    callback: Callable[[Any], None] | None = None


@dataclass(frozen=True, eq=False)
class Solution:
    """A solver's answer.

    Attributes
    ----------
    alpha : ndarray or Hyperplane
    status : str
        What the back end claimed, in its own words.
    converged : bool
        Whether that is a claim of success.
    iterations : int or None
    form : str
        How Q reached the back end: "dense", "factored" or "operator".
    certificate : Certificate or None
        Filled in by `svmbench.solve`. A solver that stops on the gap may leave its own last
        assessment here, which the estimator uses and no benchmark trusts.
    iterations_by_problem : ndarray or None
        For a family, whose ``iterations`` are the total.
    """

    alpha: Any = field(repr=False)
    status: str = ""
    converged: bool = True
    iterations: int | None = None
    form: str = ""
    certificate: Certificate | None = None
    iterations_by_problem: Array | None = field(default=None, repr=False)


class Solver(ABC):
    """A way to solve the dual. Keyword arguments are its options.

    Import the back end inside the methods, so that the solver can be listed without it.
    """

    summary: ClassVar[str] = ""
    licence: str = "unknown"
    """The back end's licence, as an SPDX expression."""
    packages: ClassVar[tuple[str, ...]] = ()
    """The distributions that it needs, the back end first."""
    kernels: ClassVar[tuple[str, ...]] = KERNEL_NAMES
    formulations: ClassVar[tuple[str, ...]] = ("c_svc",)
    """The names of those that it takes. A solver of the canonical form takes all five."""
    hard_margin: ClassVar[bool] = True
    primal: ClassVar[bool] = False
    """Whether it returns a `Hyperplane` in place of α."""
    stops_on_gap: ClassVar[bool] = False
    """Whether it leaves its input alone, stops on the gap and returns its own certificate."""
    uses_blas_threads: ClassVar[bool] = True

    def __init__(self, **options: Any) -> None:
        self.options = options
        if options:
            known = self.option_names()
            if unknown := [name for name in options if name not in known]:
                raise InputError(
                    " ".join(
                        f"Unknown option {name!r}. {suggestion(name, known)}" for name in unknown
                    )
                )

    @abstractmethod
    def solve(self, qp: DualQP, request: Request) -> Solution:
        """Find α, leaving the arrays of ``qp`` as they are."""

    def solve_all(self, family: Family, request: Request) -> Solution:
        """Find α for each problem of a family, end to end. Override it to share their work."""
        if isinstance(family, DualQP):
            return self.solve(family, request)
        solutions, answers = [], []
        for number, qp in enumerate(family):
            part = family.variables(number)
            start = None if request.start is None else request.start[part]
            solutions.append(self.solve(qp, replace(request, start=start)))
            answers.append(checked_answer(qp, solutions[-1].alpha))
        proofs = [each.certificate for each in solutions if each.certificate and self.stops_on_gap]
        counts = np.array([each.iterations for each in solutions if each.iterations is not None])
        counted = counts.size == len(family)
        return replace(
            min(solutions, key=lambda each: each.converged),
            alpha=joined(answers),
            iterations=int(counts.sum()) if counted else None,
            certificate=merged(family, proofs) if len(proofs) == len(family) else None,
            iterations_by_problem=counts if counted else None,
        )

    def solve_path(self, families: Iterable[Family], request: Request) -> Iterator[Solution]:
        """`solve_all` for each in turn. They share their `Gram` and variables, as along C."""
        for family in families:
            yield self.solve_all(family, request)

    def option_names(self) -> Collection[str]:
        """Every option that it takes. Any other is refused."""
        return ()

    def check_supports(self, qp: Family) -> None:
        """Raise `UnsupportedError` for a problem that it does not take."""
        if (name := qp.formulation.name) not in self.formulations:
            raise UnsupportedError(
                f"The solver takes only {', '.join(self.formulations)}, not {name}."
            )
        if qp.kernel.name not in self.kernels:
            taken = ", ".join(self.kernels)
            raise UnsupportedError(f"The solver takes only {taken} kernels, not {qp.kernel.name}.")
        if qp.hard_margin and not self.hard_margin:
            raise UnsupportedError("The solver needs a finite C.")

    def memory_needed(self, qp: DualQP) -> int:
        """A lower bound on the bytes that a solve adds, so that a hopeless one never starts."""
        return 0

    def warm_up(self, qp: DualQP, request: Request) -> None:
        """Do the imports and compilation that solving ``qp`` needs, before the clock starts."""
        rows = np.unique(np.concatenate([qp.rows[qp.y == sign][:4] for sign in (-1, 1)]))
        gram, everything = qp.gram.subset(rows), np.ones(rows.size, np.bool_)
        easy = replace(qp.formulation, C=1 / (1 + float(np.abs(gram.diagonal()).max())), nu=0.25)
        data = TrainingSet(
            gram, qp.labels[rows], qp.classes, everything, everything * 1.0, np.ones(2)
        )
        self.solve_all(easy.pose(data), Request(1e-3, request.threads))

    def warm_up_all(self, family: Family, request: Request) -> None:
        """`warm_up` for `solve_all`."""
        self.warm_up(family[0], request)
