"""Digests that change whenever a saved trial could no longer be trusted.

A built-in solver is known by its packages, and a program by its files. A plug-in is known by the
files that its process was seen to load. Their paths name the user's folders, so they are kept in
the user's cache, and a run holds only their digest.
"""

import json
import os
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import file_digest, sha256
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

import svmbench
from svmbench.errors import InputError, UnavailableError
from svmbench.runner.processes.tracing import UNSEEN, Load, Stamp, stamp
from svmbench.solvers import registry
from svmbench.solvers.programs.dependencies import program_files
from svmbench.solvers.programs.program import Program
from svmbench.solvers.reference import SolverRef
from svmbench.store import describe_machine, package_versions, write_atomically

_PACKAGE = Path(svmbench.__file__).parent
_SHARED_VERSIONS = ("python", "numpy", "blas", "scipy", "numba")
_INSTALLED = re.compile(r".*[\\/](?:site|dist)-packages[\\/][^\\/]+")
_COVERED = (str(_PACKAGE), sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev")
_SYSTEM = (sys.prefix, sys.base_prefix, "/usr/lib", "/usr/lib64", "/lib", "/lib64")
_CACHES = (".nbi", ".nbc")  # numba's, which follow from the source
_LIBRARY = re.compile(r"\.(?:so(?:\.\d+)*|dylib|dll|pyd)$")
# The names under which compiled code opens a file or starts a program.
_REACHES_OUT = re.compile(rb"open(?:at)?(?:64)?_*2?\0|fstream|filebuf|system\0|exec[lv]|spawn")

REFERENCE = ""
"""The label that stands for the reference solve, which rests on svmbench alone."""


def digest(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:24]


def own_code() -> str:
    return digest([(file.name, _state(file)) for file in sorted(_PACKAGE.rglob("*.py"))])


class Environment:
    """What would answer here and now: this machine, and the code of each solver by its label."""

    def __init__(self, solvers: Iterable[SolverRef]) -> None:
        self.solvers = {solver.label: solver for solver in solvers}
        self.machine, self.versions = describe_machine(), package_versions()
        shared = [self.versions.get(name) for name in _SHARED_VERSIONS]
        base = digest(own_code(), shared, self.machine, platform.node())
        names = {solver.name for solver in self.solvers.values()}
        code = {name: digest(base, _solver_code(name)) for name in names}
        self._bases = {REFERENCE: base} | {
            label: digest(code[s.name], _program_code(s)) for label, s in self.solvers.items()
        }
        self._plug_ins = {
            label: solver.file.resolve().parent if solver.file else _PACKAGE
            for label, solver in self.solvers.items()
            if not registry.is_built_in(solver.name)
        }
        self._digest_loads = cache(self._remember)

    def digest(self, label: str, loaded: set[Load] | None = None) -> str:
        """What to save with a trial, which is "" if it must never be reused."""
        if label not in self._plug_ins:
            return self._bases[label]
        return self._digest_loads(label, frozenset(loaded or [UNSEEN]))

    def still_valid(self, saved: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those pairs of a label and a saved digest that would be the same now."""
        return {(label, then) for label, then in saved if self._now(label, then) == then}

    def _now(self, label: str, then: str) -> str | None:
        if label not in self._plug_ins:
            return self._bases[label]
        with suppress(OSError, ValueError):
            return self._with_files(label, json.loads(_listing(then).read_bytes()))
        return None

    def _with_files(self, label: str, names: list[str]) -> str:
        folder = self._plug_ins[label]
        return digest(self._bases[label], names, [_state(folder / name) for name in names])

    def _remember(self, label: str, loaded: frozenset[Load]) -> str:
        if UNSEEN in loaded:
            return ""
        watched = {load: path for load in loaded if (path := _watched(load.path))}
        paths, folder = set(watched.values()), self._plug_ins[label]
        # Relative where possible, since a Dask worker has the plug-in in a new folder each time.
        names = sorted(str(p.relative_to(folder) if p.is_relative_to(folder) else p) for p in paths)
        now = self._with_files(label, names)
        if any(map(_may_read_unseen, paths)) or any(stamp(path) != then for path, then in watched):
            return ""
        with suppress(OSError, InputError):
            _listing(now).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(_listing(now), json.dumps(names))
        return now


def _listing(name: str) -> Path:
    return user_cache_path("svmbench") / "loaded" / f"{int(name, 16):x}.json"


def _watched(loaded: str) -> Path | None:
    """The file or installed package that stands for a loaded path, unless it is covered already."""
    if package := _INSTALLED.match(loaded):
        return None if package[0].endswith("__pycache__") else Path(package[0])
    path = Path(loaded)
    return None if path.suffix in _CACHES or any(map(path.is_relative_to, _COVERED)) else path


def _may_read_unseen(path: Path) -> bool:
    """Whether this is a user's own compiled library that can open files for itself."""
    if _INSTALLED.match(str(path)) or any(map(path.is_relative_to, _SYSTEM)):
        return False
    is_library = _LIBRARY.search(path.name) and path.is_file()
    return bool(is_library and _REACHES_OUT.search(path.read_bytes()))


def _state(path: Path) -> Any:
    """A file's content, a folder's names, or the stamps of all the files of a package."""
    with suppress(OSError):
        if _INSTALLED.fullmatch(str(path)):
            return stamp(str(path)) or _package_state(path)
        if path.is_file():
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
        return sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")
    return None


def _package_state(folder: Path) -> list[Stamp]:
    walk = ((at, names) for at, _, names in os.walk(folder) if not at.endswith("__pycache__"))
    return [stamp(path) for path in sorted(f"{at}/{n}" for at, names in walk for n in names)]


def _solver_code(name: str) -> list[Any]:
    if not registry.is_built_in(name):
        return [point.value for point in metadata.entry_points(name=name)]
    packages = registry.solver_class(name).packages
    specs = (find_spec(package.replace("-", "_")) for package in packages)
    places = [p for spec in specs if spec for p in spec.submodule_search_locations or []]
    related = sorted({*packages, *(needed for p in packages for needed in _requirements(p))})
    return [[_package_state(Path(place)) for place in places], [*map(_installed_files, related)]]


def _program_code(reference: SolverRef) -> list[Any]:
    if registry.is_built_in(reference.name) and issubclass(
        registry.solver_class(reference.name), Program
    ):
        with suppress(UnavailableError):
            program: Any = registry.create_solver(reference.name, reference.options)
            files = program_files(
                program.find(), reference.options.get("command", ()), program.folder
            )
            return [(str(path), _state(path)) for path in sorted(files)]
    return []


def _requirements(package: str) -> list[str]:
    """What a back end may call on, its extras included."""
    lines = (metadata.requires(package) or []) if registry.package_version(package) else []
    return [re.split(r"[^\w.-]", line)[0] for line in lines]


def _installed_files(package: str) -> list[str | None]:
    """The installer's hashes change with a rebuild, even under the same version."""
    version = registry.package_version(package)
    return [package, version, version and metadata.distribution(package).read_text("RECORD")]
