"""The Python environment of a checkout, and the check that it ran only the commit's code."""

import filecmp
import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Collection
from functools import cached_property
from importlib.metadata import distributions
from pathlib import Path
from tempfile import gettempdir, mkdtemp
from urllib.parse import urlsplit
from urllib.request import url2pathname

import svmbench
from svmbench._util.watchdog import Interpreter
from svmbench.errors import InputError
from svmbench.history import relocation
from svmbench.history.relocation import LOG_FILE, SETTINGS_FILE, Relocation
from svmbench.history.repository import detached_environment
from svmbench.solvers.other_version import install_other_version

_PRINT_PACKAGE_PATH = (
    "import importlib.util, os, sys; "
    "sys.stdout.buffer.write(os.fsencode(importlib.util.find_spec('svmbench').origin))"
)
_SEARCH_PATH_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_SOURCE_SUFFIXES, _SCRIPT_PREFIX = (".py", ".pyc"), b"#!"
_BINARY_SUFFIXES = (".pyd", ".dll", ".dylib", ".exe", ".jar")
_BINARY_PREFIXES = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # ELF and Mach-O


class CheckoutEnvironment:
    """A virtual environment in ``directory`` that takes what --setup installs, and sees this one.

    Attributes
    ----------
    python : str
        The path of its interpreter.
    """

    def __init__(self, working_tree: Path, checkout: Path, directory: Path) -> None:
        excluded = [*find_environment_directories(working_tree), directory]
        self._relocation = Relocation(
            str(working_tree),
            str(checkout),
            list(map(str, excluded)),
            _find_installed_files(working_tree),
        )
        self._home, self._hooks = directory / "environment", directory / "hooks"
        self._temporary_directory = mkdtemp(dir=directory)
        self._hooks.mkdir()
        shutil.copy(relocation.__file__, self._hooks / "sitecustomize.py")
        (self._hooks / SETTINGS_FILE).write_text(json.dumps(self._relocation._asdict()))

        venv.create(self._home, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", dict.fromkeys(("base", "platbase"), str(self._home)))
        self._scripts = Path(paths["scripts"])
        self.python = str(self._scripts / "python")
        Path(paths["purelib"], "outer.pth").write_text(self._format_pth_file(), encoding="ascii")
        # The pip on PATH would install into the user's own environment.
        for name in ("pip", "pip3"):
            script = self._scripts / name
            script.with_suffix(".bat").write_text('@"%~dp0python" -m pip %*\n')
            script.write_text('#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n')
            script.chmod(0o755)

    def get_variables(self, *, for_setup: bool = False) -> dict[str, str]:
        """Return the environment variables of a process, with search paths in the checkout.

        ``for_setup`` keeps the working tree's directories after those, for untracked build tools.
        """
        variables = {"PATH": os.defpath} | detached_environment()
        for name in variables.keys() & _SEARCH_PATH_VARIABLES:
            entries = []
            for entry in variables[name].split(os.pathsep):
                relocated = Path(entry).is_absolute() and self._relocation.relocate_path(entry)
                entries += [relocated, *[entry] * for_setup] if relocated else [entry]
            variables[name] = os.pathsep.join(entries)
        return variables | {
            "PATH": os.pathsep.join([str(self._scripts), variables["PATH"]]),
            "PYTHONPATH": str(self._hooks),
            "VIRTUAL_ENV": str(self._home),
            "TMPDIR": self._temporary_directory,
        }

    @cached_property
    def interpreter(self) -> Interpreter:
        """How to start a process of the runner, once the checkout has been set up.

        If the checkout has another svmbench, this one is put before it, and runs its solvers.
        """
        variables, directory = self.get_variables(), Path(self._relocation.checkout)
        query = [self.python, "-P", "-c", _PRINT_PACKAGE_PATH]
        found = subprocess.run(query, env=variables, cwd=directory, capture_output=True).stdout
        own_package, package = (
            Path(path).resolve().parent for path in (svmbench.__file__, os.fsdecode(found))
        )
        if package != own_package:
            site_directory = self._hooks.with_name("runner")
            ignored = shutil.ignore_patterns("*.nbi", "*.nbc")
            shutil.copytree(own_package, site_directory / "svmbench", ignore=ignored)
            if found:
                install_other_version(package, site_directory)
            variables["PYTHONPATH"] += f"{os.pathsep}{site_directory}"
        return Interpreter(self.python, variables, directory)

    def clear_accesses(self) -> None:
        (self._hooks / LOG_FILE).write_text("")

    def verify_accesses(self, data_files: Collection[Path]) -> None:
        """Raise `InputError` if a process has used the working tree in place of the commit.

        That is any of its code, and any file but ``data_files`` that the commit has otherwise.
        """
        root = self._relocation.working_tree
        accessed = map(json.loads, (self._hooks / LOG_FILE).read_text().splitlines())
        allowed = {path.resolve() for path in data_files}
        for path in map(Path, dict.fromkeys(accessed)):
            if path in allowed or not path.is_file():
                continue
            if source := self._relocation.installed.get(str(path)):
                raise InputError(
                    f"The run loaded {path.parent.name}/{path.name}, which was installed from this "
                    "repository and so is the same at every commit. Install it in each checkout, "
                    f'as in --setup "pip install {source}".'
                )
            if _is_code(path) or self._differs_in_checkout(path):
                raise InputError(
                    f"The run used {path.relative_to(root)} of the working tree, which is the "
                    "same at every commit. Refer to it by a relative path, and commit it or build "
                    "it with --setup."
                )

    def _differs_in_checkout(self, path: Path) -> bool:
        copy = Path(self._relocation.relocate_path(str(path)) or path)
        return copy.is_file() and not filecmp.cmp(path, copy, shallow=False)

    def _format_pth_file(self) -> str:
        """Return a .pth file for this process's import path, which `relocation` then redirects."""
        entries = {entry: str(Path(entry).resolve()) for entry in sys.path}
        own = [path for path in entries.values() if self._relocation.relocate_path(path)]
        # To isolate a build, pip drops whatever a .pth file adds, even the standard library.
        query = [self.python, "-I", "-S", "-c", "import json, sys; print(json.dumps(sys.path))"]
        standard = json.loads(subprocess.check_output(query))
        omitted = {*own, *(str(Path(entry).resolve()) for entry in standard)}
        outer = [path for path in entries.values() if path not in omitted]
        sites = [path for path in _get_site_directories() if path in entries]
        hooks, first = str(self._hooks), standard[0]
        return (
            f"import sys; sys.path += {[*own, self._relocation.checkout, *outer]!a}\n"
            f"import site; list(map(site.addsitedir, {sites!a}))\n"
            # For a process that has lost PYTHONPATH: after pip's sitecustomize, which reruns this
            # file with an empty sys.path, and before the standard library's.
            f"import sys; {hooks!a} not in sys.path and {first!a} in sys.path and "
            f"sys.path.insert(sys.path.index({first!a}), {hooks!a})\n"
        )


def find_environment_directories(working_tree: Path) -> list[Path]:
    """Return the directories in ``working_tree`` that hold this Python or temporary files."""
    names = sys.prefix, sys.base_prefix, sysconfig.get_path("scripts"), gettempdir()
    directories = (Path(name).resolve() for name in (*names, *_get_site_directories()))
    return [directory for directory in directories if working_tree in directory.parents]


def _get_site_directories() -> list[str]:
    return [*site.getsitepackages(), site.getusersitepackages()]


def _find_installed_files(working_tree: Path) -> dict[str, str]:
    """Return the code that was copied or compiled from ``working_tree``, with its source."""
    installed: dict[str, str] = {}
    for package in distributions():
        origin = json.loads(package.read_text("direct_url.json") or "{}")
        if "dir_info" not in origin:
            continue
        source = Path(url2pathname(urlsplit(origin["url"]).path)).resolve()
        if source.is_relative_to(working_tree):
            # The Python files of an editable install only lead to the working tree.
            is_copy = _is_binary if origin["dir_info"].get("editable") else _is_code
            paths = (Path(file.locate()).resolve() for file in package.files or ())
            relative = "/".join([".", *source.relative_to(working_tree).parts])
            installed |= {str(path): relative for path in paths if path.is_file() and is_copy(path)}
    return installed


def _is_code(path: Path) -> bool:
    return path.suffix in _SOURCE_SUFFIXES or has_prefix(path, _SCRIPT_PREFIX) or _is_binary(path)


def _is_binary(path: Path) -> bool:
    return path.suffix in _BINARY_SUFFIXES or has_prefix(path, *_BINARY_PREFIXES)


def has_prefix(path: Path, *prefixes: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(max(map(len, prefixes))).startswith(prefixes)
