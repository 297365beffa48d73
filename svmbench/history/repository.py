"""Questions for git. Nothing here writes to the user's repository."""

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from svmbench._util.watchdog import Watchdog
from svmbench.errors import InputError

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    subject: str

    @property
    def short(self) -> str:
        return self.hash[:8]

    def __str__(self) -> str:
        return f"{self.short} ({self.subject})"


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def holding(cls, folder: Path) -> "Repository":
        return cls(Path(git(folder, "rev-parse", "--show-toplevel").removesuffix("\n")).resolve())

    def commit(self, revision: str) -> Commit:
        name = f"{revision}^{{commit}}"
        try:
            found = git(self.root, "rev-parse", "--verify", "--end-of-options", name)
        except InputError:
            raise InputError(
                f"The repository has no commit {revision!r}. If the clone is shallow, run "
                "`git fetch --unshallow`."
            ) from None
        return self._log([found.strip()], "--no-walk")[0]

    def between(self, start: str, end: str, *, first_parent: bool = False) -> list[Commit]:
        """``start``, and then all that ``end`` adds to it, with parents before their children."""
        first, last = self.commit(start), self.commit(end)
        if self._log([first.hash, f"^{last.hash}"], "--max-count=1"):
            remedy = "Name the older commit first."
            if git(self.root, "rev-parse", "--is-shallow-repository").strip() == "true":
                remedy += " If it is, the clone is too shallow: run `git fetch --unshallow`."
            raise InputError(f"{start} is not an ancestor of {end}. {remedy}")
        options = ["--topo-order", "--reverse", *["--first-parent"] * first_parent]
        return [first, *self._log([last.hash, f"^{first.hash}"], *options)]

    def ancestry(self, hashes: Collection[str]) -> list[Commit]:
        """Those of these commits that are here and all their ancestors, parents first."""
        valid = filter(_HASH.fullmatch, hashes)
        return self._log(valid, "--ignore-missing", "--topo-order", "--reverse")

    def _log(self, revisions: Iterable[str], *options: str) -> list[Commit]:
        given = "".join(f"{revision}\n" for revision in revisions)
        command = "rev-list", "--encoding=UTF-8", "--format=%P%x00%s%x00", *options, "--stdin"
        listed = git(self.root, *command, given=given) if given else ""
        entries = re.findall(r"commit (\w+)\n([^\0]*)\0([^\0]*)\0", listed)
        return [Commit(name, tuple(parents.split()), subject) for name, parents, subject in entries]


def find_ancestry(hashes: Collection[str], folders: Iterable[Path]) -> list[Commit]:
    """`Repository.ancestry`, from the first repository around these folders that has any."""
    for folder in dict.fromkeys(folders):
        with suppress(InputError):
            if commits := Repository.holding(folder).ancestry(hashes):
                return commits
    return []


def ancestors_among(hashes: Collection[str], commits: Iterable[Commit]) -> dict[str, int]:
    """For each commit, which of ``hashes`` it contains, as bits. Parents must come first."""
    own = {name: 1 << position for position, name in enumerate(hashes)}
    contained: dict[str, int] = {}
    for commit in commits:
        contained[commit.hash] = own.get(commit.hash, 0)
        for parent in commit.parents:
            contained[commit.hash] |= contained.get(parent, 0)
    return contained


def git(
    folder: Path,
    *arguments: str | Path,
    given: str = "",
    variables: Mapping[str, str] | None = None,
    watchdog: Watchdog | None = None,
) -> str:
    """What a git command prints. Raises `InputError` with git's own words if it fails.

    ``variables`` are added to its environment. Give a ``watchdog`` if it may run for long.
    """
    environment = {**detached_environment(), **(variables or {})}
    return _git(["-C", folder, *arguments], given, environment, watchdog)


def detached_environment() -> dict[str, str]:
    """Without variables such as GIT_DIR, which in a hook aim every command at the user's tree."""
    return {name: value for name, value in os.environ.items() if name not in _local_variables()}


@cache
def _local_variables() -> set[str]:
    # Those that carry settings, such as safe.directory in a container, name no repository.
    names = _git(["rev-parse", "--local-env-vars"]).split()
    return {name for name in names if not name.startswith("GIT_CONFIG_")}


def _git(
    arguments: list[str | Path],
    given: str = "",
    environment: dict[str, str] | None = None,
    watchdog: Watchdog | None = None,
) -> str:
    start_process = watchdog.start_process if watchdog else subprocess.Popen
    pipe = subprocess.PIPE
    try:
        with start_process(
            ["git", *arguments], stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        ) as process:
            stdout, stderr = process.communicate(os.fsencode(given))
    except FileNotFoundError:
        raise InputError("This needs git, which is not on PATH. Install it.") from None
    if process.returncode:
        raise InputError(f"git: {os.fsdecode(stderr).strip().removeprefix('fatal: ')}")
    return os.fsdecode(stdout)
