"""Users' own solvers: a function or a class, in a file or an importable module."""

import inspect
import runpy
import sys
import threading
from collections.abc import Collection
from contextlib import ContextDecorator, suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from types import ModuleType
from typing import Any

from svmbench._util.redaction import redact
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS, DualQP
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP

_METHODS = (
    "__init__",
    "solve",
    "solve_all",
    "warm_up",
    "warm_up_all",
    "option_names",
    "check_supports",
    "memory_needed",
)


class FunctionSolver(Solver):
    """``function(qp, tolerance, **options)``, which returns α, a `Hyperplane` or a `Solution`."""

    function: Any
    formulations = tuple(FORMULATIONS)

    def option_names(self) -> Collection[str]:
        parameters = list(inspect.signature(self.function).parameters.values())[2:]
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return self.options
        return [parameter.name for parameter in parameters]

    def solve(self, qp: DualQP, request: Request) -> Solution:
        options = self.options
        if request.callback and "callback" in inspect.signature(self.function).parameters:
            options = {"callback": request.callback} | options
        answer = self.function(qp, request.tolerance or DEFAULT_SETTINGS_GAP, **options)
        return answer if isinstance(answer, Solution) else Solution(answer)

    def warm_up(self, qp: DualQP, request: Request) -> None:
        # Nothing says that a user's function takes any problem but the one it was written for.
        self.solve(qp.fresh(), request)


class PluginFolder(ContextDecorator):
    """While a plug-in file loads or runs, the modules beside it come first, as for a script.

    Afterwards they are put away, so that another plug-in or the caller can use the same names.
    """

    _lock = threading.RLock()

    def __init__(self, file: Path) -> None:
        self._file = file
        self._entries = [str(file.parent)]
        self._modules: dict[str, ModuleType] = {}
        self._depth = 0

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth == 1:
                self._outer_path = list(sys.path)
                self._outer_modules = self._take_modules(own=False)
                sys.modules.update(self._modules)
                sys.path[:0] = self._entries

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                mine = (e for e in sys.path if e in self._entries or e not in self._outer_path)
                self._entries = list(dict.fromkeys(mine))
                sys.path[:] = self._outer_path
                self._modules = self._take_modules(own=True)
                # What the caller can import from here as well stays loaded.
                if self._file.parent in map(Path.resolve, map(Path, sys.path)):
                    sys.modules.update(self._modules)
                sys.modules.update(self._outer_modules)

    def _take_modules(self, *, own: bool) -> dict[str, ModuleType]:
        """Unload, of the names that the plug-in's folders offer, its own modules or the others."""
        folders = [Path(entry).resolve() for entry in self._entries]
        offered = {module.name for module in iter_modules(map(str, folders))}
        # A plain folder, of data perhaps, hides no package of its name but another plain folder.
        plain = {entry.name for folder in folders for entry in folder.glob("*/")}
        offered |= {name for name in plain if not getattr(sys.modules.get(name), "__file__", None)}
        offered -= {*sys.stdlib_module_names, "svmbench", "__main__", self._file.stem}
        taken = {n for n in offered & sys.modules.keys() if (_home(n) in folders) == own}
        loaded = [name for name in list(sys.modules) if name.partition(".")[0] in taken]
        return {name: sys.modules.pop(name) for name in loaded}


def _home(name: str) -> Path:
    """The folder in which a loaded top-level module was found."""
    module = sys.modules[name]
    places = [*getattr(module, "__path__", ()), getattr(module, "__file__", None) or ""]
    return Path(places[0]).resolve().parent


@cache
def plugin_folder(file: Path) -> PluginFolder:
    # A file named after the library that it wraps, such as osqp.py, means the library.
    with suppress(ImportError, ValueError):
        if (spec := find_spec(file.stem)) and "-packages" in (spec.origin or ""):
            import_module(file.stem)
    return PluginFolder(file)


def load_solver(solver: SolverRef) -> type[Solver]:
    """The class for a solver in a file or a module. This runs the plug-in's code."""
    folder = plugin_folder(solver.file.resolve()) if solver.file else None
    try:
        if not folder:
            members = {solver.member: resolve_name(solver.name)}
        else:
            with folder:
                members = runpy.run_path(solver.place, run_name=Path(solver.place).stem)
    except (Exception, SystemExit) as error:
        message = f"Cannot load {solver.name}: {type(error).__name__}: {error}"
        raise InputError(redact(message)) from error
    if solver.member not in members:
        raise InputError(f"{redact(solver.place)} defines no {solver.member!r}.")
    kind = as_solver_class(members[solver.member], redact(solver.name))
    if not folder:
        return kind
    found = {name: inspect.getattr_static(kind, name) for name in _METHODS}
    methods = {name: folder(one) for name, one in found.items() if inspect.isfunction(one)}
    return type(kind.__name__, (kind,), {**methods, "__module__": kind.__module__})


def as_solver_class(plugin: Any, name: str) -> type[Solver]:
    if isinstance(plugin, type) and issubclass(plugin, Solver):
        if inspect.isabstract(plugin):
            raise InputError(f"{name} must define solve(self, qp, request).")
        return plugin
    if isinstance(plugin, type) or not _takes_problem_and_tolerance(plugin):
        raise InputError(
            f"{name} must be a function of (qp, tolerance) or a svmbench.Solver class."
        )
    summary = (inspect.getdoc(plugin) or "").partition("\n")[0]
    return type(name, (FunctionSolver,), {"function": staticmethod(plugin), "summary": summary})


def _takes_problem_and_tolerance(plugin: Any) -> bool:
    try:
        inspect.signature(plugin).bind_partial("qp", "tolerance")
    except (TypeError, ValueError):
        return False
    return True
