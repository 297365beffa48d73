"""Running one config at any commit, in a temporary copy with a Python environment of its own."""

import os
import pickle
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from svmbench._util.output_tail import OutputTail
from svmbench._util.redaction import redact
from svmbench._util.watchdog import Watchdog
from svmbench.config.document import read_document
from svmbench.errors import InputError
from svmbench.history import TASK_INDEX
from svmbench.history.environment import CheckoutEnvironment, find_environment_directories
from svmbench.history.export import copy_changes, export_commit
from svmbench.history.repository import Commit, Repository, git
from svmbench.runner.paired import Version
from svmbench.status import Status
from svmbench.store import StoredRun, open_run

_NOT_LOADED = "The solver did not load"
_NOT_IMPORTED = f"{_NOT_LOADED}|ImportError|ModuleNotFoundError"
_EXCEPTION = re.compile(r"[\w.]*(Error|Exception): ")
_LAST_LINES, _LONGEST_LINE = 3, 300


class BrokenCommit(Exception):
    """A commit that says nothing about speed or answers, since it cannot be run. Its cause."""


class Project:
    """A config as the working tree has it now, its repository, and how to set a commit up."""

    def __init__(self, config: Path, setup: str | None = None) -> None:
        content = read_document(config).content
        self.config = config.absolute().parent.resolve() / config.name
        self.text, self.setup = config.read_bytes(), setup
        try:
            self.repository = Repository.holding(self.config.parent)
        except InputError as error:
            raise InputError(f"{config} must be inside a git repository. {error}") from None
        sections = content if isinstance(content, dict) else {}
        for name in _strings(sections.get("solvers")):
            path = Path(name).expanduser() if name.startswith("~/") else Path(name)
            if path.is_absolute() and self.holds(path):
                raise InputError(
                    f"The solver's path {name} would be the working tree's at every commit. "
                    "Write it relative to the config."
                )
        named = _strings(sections.get("datasets"))
        paths = (Path(os.path.normpath(self.config.parent / name)) for name in named)
        self.data_files = sorted(set(filter(os.path.isfile, paths)))

    def holds(self, path: Path) -> bool:
        """Whether a path is of the working tree, and not of a virtual environment kept there."""
        root, location = self.repository.root, path.parent.resolve() / path.name
        is_installed = any(map(location.is_relative_to, find_environment_directories(root)))
        return location.is_relative_to(root) and not is_installed

    def digest(self) -> str:
        """What changes when earlier runs would no longer answer the same question."""
        whole = sha256(repr((self.text, self.setup)).encode())
        tracked = git(self.repository.root, "ls-files", "-z").split("\0")
        for path in sorted(set(self.data_files) - {self.repository.root / n for n in tracked}):
            with path.open("rb") as file:
                whole.update(file_digest(file, "sha256").digest())
        return whole.hexdigest()

    @contextmanager
    def at(self, commit: Commit | None) -> Iterator["Checkout"]:
        """Yield a copy that is set up, and is removed afterwards, even after ``kill -9``.

        If ``commit`` is None, it is a copy of the working tree, without the files that git ignores.

        Raises `BrokenCommit` if the set-up fails, and `InputError` if git cannot check it out.
        """
        with Watchdog() as watchdog:
            yield Checkout(self, commit, watchdog)


class Checkout:
    """One commit, ready to be run any number of times. Get it from `Project.at`.

    `run` sets ``last_run``, and ``version`` for timing that run's trials in pairs.
    """

    last_run: StoredRun
    version: Version

    def __init__(self, project: Project, commit: Commit | None, watchdog: Watchdog) -> None:
        self._project, self._watchdog, self._folder = project, watchdog, watchdog.directory
        root = project.repository.root
        self._tree = self._copy_of(root)
        try:
            export_commit(
                root, (commit or project.repository.commit("HEAD")).hash, self._tree, watchdog
            )
            if commit is None:
                copy_changes(root, self._tree, project.holds)
        except InputError as error:
            name = commit or "the working tree"
            raise InputError(f"Cannot check out {name}. {redact(str(error))}") from None
        self._config = self._copy_of(project.config)
        self._make_room(self._config)
        self._committed_config = self._config.read_bytes() if self._config.is_file() else None
        self._config.unlink(missing_ok=True)  # a link would be written through
        self._config.write_bytes(project.text)
        self._environment = CheckoutEnvironment(root, self._tree, self._folder)
        if project.setup:
            variables = self._environment.get_variables(for_setup=True)
            self._call("The set-up command", project.setup, variables)
        self._environment.clear_accesses()
        for original in project.data_files:
            if not os.path.lexists(link := self._copy_of(original)):
                self._make_room(link)
                link.symlink_to(original)

    def run(self, *, jobs: int = 1, must_import: bool = True) -> StoredRun:
        """Run the config afresh, into a directory that lasts as long as the copy does.

        Raises `BrokenCommit` if it cannot run or, with ``must_import``, if a solver does not
        import. Raises `InputError` if the working tree's code ran.
        """
        output_directory, task_directory = (mkdtemp(dir=self._folder) for _ in range(2))
        interpreter = self._environment.interpreter
        arguments = [str(self._config), output_directory, task_directory, str(jobs)]
        command = [interpreter.python, "-P", "-m", "svmbench.history.checkout_main", *arguments]
        try:
            self._call("The run", command, interpreter.variables)
        finally:  # the wrong code may also be the cause of a failure
            self.verify_accesses()
        self.last_run = run = open_run(output_directory)
        trials = pickle.loads(Path(task_directory, TASK_INDEX).read_bytes())
        self.version = Version(interpreter, trials)
        absent = run.frame["status"] == Status.UNAVAILABLE
        absent |= run.frame["message"].str.match(_NOT_IMPORTED)
        for row in run.frame[absent & must_import].itertuples():
            cause = row.message.removeprefix(f"{_NOT_LOADED}. ")
            raise BrokenCommit(f"{row.solver} does not import. {cause}")
        return run

    def verify_accesses(self) -> None:
        self._environment.verify_accesses(self._project.data_files)

    def restore_config(self) -> bool:
        """Use the commit's own version of the config from now on. Return whether it differs."""
        if self._committed_config in (None, self._project.text):
            return False
        self._config.write_bytes(self._committed_config or b"")
        return True

    def _copy_of(self, path: Path) -> Path:
        """The copy keeps the original's depth, so that ../data has a place in it too."""
        return self._folder / "copy" / path.relative_to(path.anchor)

    def _make_room(self, path: Path) -> None:
        if not path.parent.resolve().is_relative_to(self._folder):
            raise BrokenCommit(f"The folder of {path.name} is a link that leads out of the copy.")
        path.parent.mkdir(parents=True, exist_ok=True)

    def _call(self, activity: str, command: str | list[str], variables: Mapping[str, str]) -> None:
        with (
            OutputTail() as log,
            self._watchdog.start_process(
                command,
                shell=isinstance(command, str),
                cwd=self._tree,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log.write_fd,
                stderr=log.write_fd,
                start_new_session=True,
            ) as process,
        ):
            status = process.wait()
        if status:
            ending = _ending(log.get_text())
            raise BrokenCommit(f"{activity} exited with {status}. {ending}".strip())


def _ending(log: str) -> str:
    """A log's last lines, after its last exception, which pip follows with general advice."""
    lines = list(filter(None, map(str.strip, log.splitlines())))
    exceptions = list(filter(_EXCEPTION.match, lines))
    last = lines[-_LAST_LINES:]
    shown = [line for line in exceptions[-1:] if line not in last] + last
    return " ".join(redact(line)[:_LONGEST_LINE] for line in shown)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _strings(entry)
