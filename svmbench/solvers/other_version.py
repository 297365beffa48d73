"""A built-in solver of another version of svmbench, for timing svmbench's own commits.

The runner's processes exchange internal objects, so they must all be of one version. The other
version is therefore installed beside it under the name `PACKAGE`, and called through its public
interface.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from svmbench import errors
from svmbench.formulation import FORMULATIONS, DualQP, Family
from svmbench.formulation.certificate.primal import Hyperplane
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.programs.program import Program, row_weights
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.registry import create_solver, is_built_in, solver_class

PACKAGE = "svmbench_other_version"


def install_other_version(source_directory: Path, site_directory: Path) -> None:
    """Copy an svmbench package into ``site_directory``, renamed to `PACKAGE`."""
    destination = site_directory / PACKAGE
    shutil.copytree(source_directory, destination, ignore=shutil.ignore_patterns("__pycache__"))
    for path in destination.rglob("*.py"):
        path.write_bytes(re.sub(rb"\bsvmbench\b", PACKAGE.encode(), path.read_bytes()))


def select_version(reference: SolverRef) -> Solver:
    """Create a solver: the other version's, if that is installed and has the solver's code."""
    name = reference.name
    if is_built_in(name) and not issubclass(solver_class(name), Program) and find_spec(PACKAGE):
        return OtherVersionSolver(name, reference.options)
    return create_solver(name, reference.options)


class OtherVersionSolver(Solver):
    """Wraps the solver ``name`` of `PACKAGE`. `stage` converts each problem, untimed."""

    formulations = tuple(FORMULATIONS)

    def __init__(self, name: str, options: Any) -> None:
        super().__init__()
        self._package = import_module(PACKAGE)
        registry = import_module(f"{PACKAGE}.solvers.registry")
        self._solver = _call_other_version(registry.create_solver, name, options)
        self.licence = self._solver.licence
        self._staged: dict[int, Any] = {}

    def stage(self, paths: Sequence[Sequence[Family]]) -> None:
        """Formulate these problems in the other version. Those of one path share their `Gram`."""
        self._staged = {}
        for path in paths:
            converted = [self._convert(family) for family in path]
            for family, other in zip(path, converted, strict=True):
                _call_other_version(self._solver.check_supports, other)
                # Copies of a problem share its arrays.
                self._staged[id(family.ub)] = replace(other, gram=converted[0].gram)

    def solve(self, qp: DualQP, request: Request) -> Solution:
        return self.solve_all(qp, request)

    def solve_all(self, family: Family, request: Request) -> Solution:
        other_request = self._package.Request(**vars(request))
        solution = _call_other_version(
            self._solver.solve_all, self._staged[id(family.ub)], other_request
        )
        return _convert_solution(solution)

    def solve_path(self, families: Iterable[Family], request: Request) -> Iterator[Solution]:
        path = [self._staged[id(family.ub)] for family in families]
        solutions = self._solver.solve_path(path, self._package.Request(**vars(request)))
        return map(_convert_solution, _call_other_version(list, solutions))

    def memory_needed(self, qp: DualQP) -> int:
        return int(self._solver.memory_needed(self._convert(qp)))

    def warm_up_all(self, family: Family, request: Request) -> None:
        other_request = self._package.Request(**vars(request))
        self._solver.warm_up_all(self._staged[id(family.ub)], other_request)

    def _convert(self, family: Family) -> Any:
        kernel, weights = asdict(family.kernel), row_weights(family)
        return self._package.formulate(
            family.X,
            family.labels,
            formulation=family.formulation.name,
            kernel=kernel.pop("name"),
            sample_weight=None if (weights == 1).all() else weights,
            **kernel,
            **family.formulation.settings,
        )


def _convert_solution(solution: Any) -> Solution:
    answer = (
        solution.alpha if isinstance(solution.alpha, np.ndarray) else Hyperplane(*solution.alpha)
    )
    return Solution(answer, solution.status, solution.converged, solution.iterations, solution.form)


def _call_other_version(function: Any, *arguments: Any) -> Any:
    """Call a function of the other version, and raise its errors as this version's."""
    try:
        return function(*arguments)
    except Exception as error:
        if error_class := getattr(errors, type(error).__name__, None):
            raise error_class(str(error)) from error
        raise
