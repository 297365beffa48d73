"""Keeping the Python processes of a checkout out of the user's working tree.

Each of them runs a copy of this file as ``sitecustomize``, after the .pth files of editable
installs have taken effect. Whatever an import finder then locates in the working tree is taken
from the checkout, and any file of the working tree that is still used is logged. A program may
bring another Python, so this uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, source_from_cache, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

SETTINGS_FILE, LOG_FILE = "relocation.json", "accessed.jsonl"
"""The names of two files in the directory of ``sitecustomize.py``."""

_FILE_ARGUMENT_INDEX = {"open": 0, "ctypes.dlopen": 0, "import": 1}


class Relocation(NamedTuple):
    """A mapping from a working tree to a checkout. All paths are resolved.

    Attributes
    ----------
    working_tree, checkout : str
    excluded : list of str
        Directories in the working tree that are not part of it, such as a virtual environment.
    installed : dict
        The files that were installed from the working tree, with their project's relative path.
    """

    working_tree: str
    checkout: str
    excluded: list[str]
    installed: dict[str, str]

    def relocate_path(self, path: str) -> str | None:
        """Return the checkout's counterpart of ``path``, or None if it is outside the tree."""
        resolved = _resolve_path(path)
        if _is_inside(resolved, self.working_tree) and not any(
            _is_inside(resolved, directory) for directory in self.excluded
        ):
            return self.checkout + resolved[len(self.working_tree) :]
        return None


def redirect_imports(relocation: Relocation) -> None:
    """Make ``sys.path`` and every finder in ``sys.meta_path`` lead to the checkout."""
    replaced = [entry for entry in sys.path if relocation.relocate_path(entry)]
    entries = (relocation.relocate_path(entry) or entry for entry in sys.path)
    sys.path[:] = dict.fromkeys(entries)

    class LinkFinder:
        """Finds a module through an untracked tree of links, as a strict editable install has."""

        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            return PathFinder.find_spec(name, replaced) if path is None else None

    sys.meta_path.append(LinkFinder)
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec"):
            _redirect_finder(finder, relocation)


def _redirect_finder(finder: Any, relocation: Relocation) -> None:
    find_original = finder.find_spec

    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = find_original(name, path, target)
        if spec is None:
            return None
        original_locations = list(spec.submodule_search_locations or ())
        locations = [relocation.relocate_path(entry) or entry for entry in original_locations]
        origin = relocation.relocate_path(spec.origin) if spec.has_location else None
        if origin is None:
            if locations != original_locations:  # a namespace package
                spec.submodule_search_locations = locations
            return spec
        # Some finders precede sys.path, and would hide what --setup installed.
        installed = None if finder is PathFinder else PathFinder.find_spec(name, path)
        if installed and installed.has_location:
            return installed
        parent = Path(origin).parent
        if not Path(origin).is_file():  # a module may have been a package then, or the reverse
            directory = parent.parent if original_locations else parent
            return PathFinder.find_spec(name, [str(directory)])
        relocated = spec_from_file_location(name, origin)
        if relocated and original_locations:
            relocated.submodule_search_locations = list(dict.fromkeys([str(parent), *locations]))
        return relocated

    with suppress(AttributeError, TypeError):  # the log covers a finder that is immutable
        finder.find_spec = staticmethod(find_spec) if isinstance(finder, type) else find_spec


def log_accesses(relocation: Relocation, log_path: Path) -> None:
    """Append to ``log_path`` each file of the working tree that is opened, loaded or started.

    That includes the libraries and scripts behind a solver, since a run opens them to hash them.
    """
    seen: set[str] = set()

    def log_path_once(name: Any) -> None:
        if not isinstance(name, (str, bytes, os.PathLike)) or (path := os.fsdecode(name)) in seen:
            return
        seen.add(path)
        with suppress(OSError, ValueError):  # an argument need not be a valid path
            if Path(path).parent.name == "__pycache__":
                path = source_from_cache(path)
            path = _resolve_path(path)
            if path in relocation.installed or relocation.relocate_path(path):
                # At once, since a solver's process ends by being killed.
                with log_path.open("a") as log:
                    log.write(json.dumps(path) + "\n")

    def audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FILE_ARGUMENT_INDEX:
            log_path_once(arguments[_FILE_ARGUMENT_INDEX[event]])
        elif event == "subprocess.Popen":
            executable, command = arguments[:2]
            for word in [executable, *(command if isinstance(command, list) else ())]:
                log_path_once(word)

    for module in list(sys.modules.values()):  # a .pth file may have imported some already
        log_path_once(getattr(module, "__file__", None))
    sys.addaudithook(audit_event)


_resolve_directory = lru_cache(None)(os.path.realpath)


def _resolve_path(path: str) -> str:
    """`os.path.realpath`, with one system call for a file in a directory that was seen before."""
    absolute = Path(path).absolute()
    if absolute.name == ".." or os.path.islink(absolute):  # noqa: PTH114  (it never raises)
        return os.path.realpath(absolute)
    return str(Path(_resolve_directory(absolute.parent), absolute.name))


def _is_inside(path: str, directory: str) -> bool:
    return (path + os.sep).startswith(directory + os.sep)


def _customize_site(directory: Path) -> None:
    relocation = Relocation(**json.loads((directory / SETTINGS_FILE).read_bytes()))
    # The interpreter's own sitecustomize, which this one hides, may extend sys.path.
    later_entries = sys.path[sys.path.index(str(directory)) + 1 :]
    try:
        spec = PathFinder.find_spec(__name__, [e for e in later_entries if e != str(directory)])
        if spec and spec.loader:
            spec.loader.exec_module(module_from_spec(spec))
    finally:
        redirect_imports(relocation)
        log_accesses(relocation, directory / LOG_FILE)


if __name__ == "sitecustomize":
    _customize_site(Path(__file__).parent)
