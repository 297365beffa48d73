"""Does a solver exist, and does it take these options? Found out before any work starts.

A plug-in's code may hang or crash, so it never runs in this process. A plain function is checked
from its source, and anything else in a child process. What stays undecided is left to the trial.
"""

import ast
import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from svmbench._util.watchdog import Watchdog
from svmbench.config.values import choice
from svmbench.errors import InputError, UnavailableError, suggestion
from svmbench.solvers.interface import Solver
from svmbench.solvers.reference import Origin, SolverRef
from svmbench.solvers.registry import is_installed, refuse_bare_path, solver_class, solver_names

PROBE_SECONDS = 20.0

OptionSets: TypeAlias = Sequence[Mapping[str, Any]]
Refusals: TypeAlias = dict[str, str]
"""Why each option was refused. The key "" is for a refusal that no one option explains."""

_PROBE = (
    "import json, sys; job = json.load(sys.stdin); sys.path[:] = job.pop('path');"
    f"from {__name__} import answer_probe; answer_probe(**job)"
)


def resolve_solver(written: str, beside: Path) -> SolverRef:
    """The solver with its default label, and with a plug-in file's path made absolute."""
    solver = SolverRef(written, written)
    if written.endswith(".py") or solver.origin is Origin.REGISTERED:
        refuse_bare_path(written)
        name = written if written in solver_names() else choice(written, solver_names(), "solver")
        return SolverRef(name, name)
    if file := solver.file:
        label = Path(written).name if file.is_absolute() else written
        solver = SolverRef(f"{(beside / file.expanduser()).resolve()}:{solver.member}", label)
    if not _plain_function(solver):
        _probe(solver.name, [])
    return solver


def refused_options(solver: SolverRef, option_sets: OptionSets) -> Refusals:
    """What a solver from `resolve_solver` has against these sets of options."""
    if solver.origin is Origin.REGISTERED:
        return _refusals(solver_class(solver.name), option_sets)
    if not (function := _plain_function(solver)):
        return _probe(solver.name, option_sets)
    if function.args.kwarg:
        return {}
    positional = [*function.args.posonlyargs, *function.args.args]
    known = [argument.arg for argument in [*positional[2:], *function.args.kwonlyargs]]
    return {
        option: f"Unknown option {option!r}. {suggestion(option, known)}"
        for option in option_sets[0]
        if option not in known
    }


def _plain_function(solver: SolverRef) -> ast.FunctionDef | None:
    """A plug-in's definition, if it is in a file and its source says all that there is to know."""
    place, member = solver.file, solver.member
    if place is None:
        return None
    try:
        module = ast.parse(place.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the plug-in {place}: {error.strerror}.") from error
    except SyntaxError as error:
        raise InputError(f"{place}, line {error.lineno}: {error.msg}.") from error
    defined = [node for node in module.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    named = [node for node in defined if node.name == member]
    rebound = any(
        isinstance(node, ast.Name) and node.id == member and isinstance(node.ctx, ast.Store)
        for node in ast.walk(module)
    )
    if named and isinstance(last := named[-1], ast.FunctionDef):
        return None if rebound or last.decorator_list else last
    source = ast.dump(module)
    if repr(member) not in source and "alias(name='*')" not in source:
        names = [node.name for node in defined]
        raise InputError(f"{place} defines no {member!r}. {suggestion(member, names)}")
    return None


def _refusals(kind: type[Solver], option_sets: OptionSets) -> Refusals:
    if not is_installed(kind):
        return {}  # its trials say how to install it
    refusals: Refusals = {}
    for options in option_sets:
        if whole := _refusal(kind, options):
            alone = {name: _refusal(kind, {name: value}) for name, value in options.items()}
            # An option can be wrong alone yet right among the others.
            blamed = {name: reason for name, reason in alone.items() if reason and reason in whole}
            refusals |= blamed or {"": whole}
    return refusals


def _refusal(kind: type[Solver], options: Mapping[str, Any]) -> str:
    try:
        kind(**options)
    except UnavailableError:
        return ""
    except (ValueError, TypeError) as error:
        return str(error)
    return ""


def _probe(name: str, option_sets: OptionSets) -> Refusals:
    with Watchdog() as watchdog:
        reply = watchdog.directory / "reply.json"
        job = {"path": sys.path, "name": name, "option_sets": option_sets, "reply": str(reply)}
        try:
            with watchdog.start_process(
                [sys.executable, "-P", "-c", _PROBE],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as process:
                process.communicate(json.dumps(job, default=str).encode(), PROBE_SECONDS)
            answer = json.loads(reply.read_text())
        except (subprocess.TimeoutExpired, FileNotFoundError):
            return {}
    if isinstance(answer, str):
        raise InputError(answer)
    return answer


def answer_probe(name: str, option_sets: OptionSets, reply: str) -> None:
    """The child's side. It answers in a file, since a plug-in may print."""
    answer: Refusals | str
    try:
        answer = _refusals(solver_class(name), option_sets)
    except InputError as error:
        answer = str(error)
    Path(reply).write_text(json.dumps(answer))
