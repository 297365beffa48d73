"""Solvers by name: built in, installed under an entry point, or named by file or module."""

import shlex
import shutil
from collections.abc import Mapping
from functools import cache
from importlib import metadata
from pkgutil import resolve_name
from typing import Any

from svmbench import __version__
from svmbench._util.redaction import redact
from svmbench.errors import InputError, UnavailableError, suggestion
from svmbench.solvers.interface import Solver
from svmbench.solvers.plugins import load_solver
from svmbench.solvers.reference import Origin, SolverRef

ENTRY_POINT_GROUP = "svmbench.solvers"

DEFAULT_SOLVERS = ("smo", "cvxopt", "quadprog", "osqp", "cvxpy", "sklearn")
AUTOMATIC_SOLVER = "auto"
"""The solver for when the user names none, and for the untimed reference solve."""

COMMAND = "command"
"""The solver behind a config's ``command``. It is not listed, since it is nothing without one."""

_BUILT_IN = {
    COMMAND: "programs.command:Command",
    "auto": "native.solvers:Auto",
    "smo": "native.solvers:Smo",
    "newton": "native.solvers:Newton",
    "coordinate": "native.solvers:Coordinate",
    "lowrank": "native.solvers:LowRank",
    "gradient": "native.solvers:Gradient",
    "cvxopt": "adapters.cvxopt:Cvxopt",
    "quadprog": "adapters.quadprog:Quadprog",
    "osqp": "adapters.osqp:Osqp",
    "cvxpy": "adapters.cvxpy:Cvxpy",
    "sklearn": "adapters.sklearn:Sklearn",
    "sklearnex": "adapters.sklearnex:Sklearnex",
    "libsvm": "programs.libsvm:Libsvm",
    "liblinear": "adapters.primal:Liblinear",
    "sgd": "adapters.primal:Sgd",
    "piqp": "adapters.qpsolvers:Piqp",
    "clarabel": "adapters.qpsolvers:Clarabel",
    "proxqp": "adapters.qpsolvers:Proxqp",
    "daqp": "adapters.qpsolvers:Daqp",
    "highs": "adapters.qpsolvers:Highs",
    "scs": "adapters.qpsolvers:Scs",
}


def solver_names() -> list[str]:
    """Every registered name, whether or not its back end is installed."""
    return [name for name in dict.fromkeys([*_BUILT_IN, *_entry_points()]) if name != COMMAND]


def is_built_in(name: str) -> bool:
    return name in _BUILT_IN


def solver_class(name: str) -> type[Solver]:
    """The solver for a registered name, ``file.py:name`` or ``package.module:name``.

    This imports a plug-in, and so runs its code.
    """
    if not isinstance(name, str):
        raise InputError(f"A solver is given by its name, not as {name!r}.")
    if name in _BUILT_IN:
        return _built_in(name)
    if (solver := SolverRef(name)).origin is not Origin.REGISTERED:
        return load_solver(solver)
    if name in _entry_points():
        return load_solver(SolverRef(_entry_points()[name].value))
    refuse_bare_path(name)
    raise InputError(f"Unknown solver {name!r}. {suggestion(name, solver_names())}")


def refuse_bare_path(name: str) -> None:
    """Say how to enter a file as a solver, if the name is only its path."""
    if name.endswith(".py"):
        raise InputError(f"Name the function too, as in {redact(name)}:solve.")
    if "/" in name:
        entry = f'{{command: [{redact(name)}, "{{train}}", "{{answer}}"]}}'
        raise InputError(f"A program goes in a config's solvers, with its arguments: {entry}.")


def create_solver(name: str, options: Mapping[str, Any] | None = None) -> Solver:
    """A solver that is ready to use. Raises `UnavailableError` if its back end is missing."""
    kind = solver_class(name)
    if not is_installed(kind):
        raise UnavailableError(f"{name} is not installed. Run: {install_command(kind)}")
    return kind(**(options or {}))


def is_installed(kind: type[Solver]) -> bool:
    if (program := getattr(kind, "executable", None)) and not shutil.which(program):
        return False
    return all(package_version(package) for package in kind.packages)


def install_command(kind: type[Solver]) -> str:
    """The command that installs a solver's back end, or "" if it needs none."""
    return (
        shlex.join(["pip", "install", *kind.packages])
        if kind.packages
        else getattr(kind, "install", "")
    )


def solver_version(kind: type[Solver]) -> str | None:
    """The version of a solver's back end, which for a native solver is svmbench."""
    if kind.packages:
        return package_version(kind.packages[0])
    return __version__ if kind.__module__.startswith("svmbench.solvers.native") else None


@cache
def package_version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


@cache
def _built_in(name: str) -> type[Solver]:
    return resolve_name(f"svmbench.solvers.{_BUILT_IN[name]}")


@cache
def _entry_points() -> dict[str, metadata.EntryPoint]:
    return {point.name: point for point in metadata.entry_points(group=ENTRY_POINT_GROUP)}
