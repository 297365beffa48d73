"""Writing a commit's files into a directory, as `git checkout` would in the user's repository.

The user's repository does the work, with another work tree and index. Its remotes, filters and
credentials therefore apply, and a partial clone or Git LFS fetches what it lacks. Such downloads
are all that is added to it: a `git worktree` would be recorded there.
"""

import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from svmbench._util.watchdog import Watchdog
from svmbench.errors import InputError
from svmbench.history.environment import has_prefix
from svmbench.history.repository import git

# Settings that would run the user's hooks, leave files out, or write beside the user's index.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
)
_LFS_SETTINGS = (
    "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.required=true",
    "lfs.fetchinclude=",
    "lfs.fetchexclude=",
)
_LFS_POINTER_PREFIX = b"version https://git-lfs"
_SUBMODULE_MODE = "160000"


def export_commit(root: Path, commit_hash: str, destination: Path, watchdog: Watchdog) -> None:
    """Make ``destination`` a repository at ``commit_hash`` that borrows the objects of ``root``.

    Raises `InputError` with the cause if a file of the commit cannot be written.
    """
    git_directory = Path(git(root, "rev-parse", "--absolute-git-dir").removesuffix("\n"))
    _Export(git_directory, root, destination, watchdog).write_commit(commit_hash)


def copy_changes(root: Path, destination: Path, is_included: Callable[[Path], bool]) -> None:
    """Apply the working tree's uncommitted changes and untracked files to an export of HEAD."""
    # Unlike `git diff`, these never write to the user's index.
    changed = git(root, "diff-index", "--name-only", "--ignore-submodules=none", "-z", "HEAD")
    untracked = git(root, "ls-files", "--others", "--exclude-standard", "-z")
    for name in (changed + untracked).split("\0")[:-1]:
        source, target = root / name, destination / name
        if not is_included(source):
            continue
        try:
            if target.is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            elif os.path.lexists(target):
                target.unlink()
            if os.path.lexists(source):
                _copy_entry(source, target)
        except OSError as error:
            raise InputError(f"Cannot copy {name}: {error.strerror or error}.") from None


def _copy_entry(source: Path, target: Path) -> None:
    if target.parent.is_file():  # a tracked file that has become a directory
        target.parent.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink() or source.is_file():
        shutil.copy(source, target, follow_symlinks=False)
    elif (source / ".git").exists():  # a submodule, or another repository
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))


@dataclass(frozen=True)
class _Export:
    """The export of one repository or submodule, whose own files are in ``working_tree``."""

    git_directory: Path
    working_tree: Path
    destination: Path
    watchdog: Watchdog

    def write_commit(self, commit_hash: str) -> None:
        self.destination.mkdir(parents=True, exist_ok=True)
        self._fetch_if_missing(commit_hash)
        self._create_repository(commit_hash)
        self._run_in_source("read-tree", "-u", "--reset", commit_hash)
        if missing := self._list_files("--deleted"):
            raise InputError(f"git could not write {missing[0]}.")
        self._replace_lfs_pointers()
        for submodule, submodule_hash in self._find_submodules():
            try:
                submodule.write_commit(submodule_hash)
            except InputError as error:
                path = submodule.destination.relative_to(self.destination)
                raise InputError(f"In the submodule {path}: {error}") from None

    def _fetch_if_missing(self, commit_hash: str) -> None:
        """A submodule may lack the commit, which `git submodule update` would fetch too."""
        if not self._run_in_source("rev-list", "--ignore-missing", "--no-walk", commit_hash):
            options = "--no-tags", "--no-write-fetch-head", "--no-auto-gc"
            self._run_in_source("fetch", *options, "origin", commit_hash)

    def _create_repository(self, commit_hash: str) -> None:
        """Builds ask git for the commit and its tags, and may update submodules."""
        object_format = self._run_in_source("rev-parse", "--show-object-format").strip()
        self._run_in_copy("init", "--template=", f"--object-format={object_format}")
        copy = self.destination / ".git"
        objects = os.fsencode(self._get_git_path("objects"))
        (copy / "objects" / "info" / "alternates").write_bytes(objects + b"\n")
        if (shallow := self._get_git_path("shallow")).exists():
            shutil.copy(shallow, copy)
        updates = self._run_in_source(
            "for-each-ref",
            "--format=update %(refname) %(objectname)",
            *("refs/heads", "refs/remotes", "refs/tags"),
        )
        self._run_in_copy("update-ref", "--no-deref", "HEAD", commit_hash)
        self._run_in_copy("update-ref", "--stdin", given=updates)
        self._run_in_copy("remote", "add", "origin", str(self.working_tree))

    def _replace_lfs_pointers(self) -> None:
        """Where downloads are off by default, get the files that the working tree has in full."""
        pointers = [
            name
            for name in self._list_files(":(attr:filter=lfs)")
            if _is_lfs_pointer(self.destination / name)
            and (self.working_tree / name).is_file()
            and not _is_lfs_pointer(self.working_tree / name)
        ]
        if not pointers:
            return
        for name in pointers:
            (self.destination / name).unlink()
        command = *_format_settings(_LFS_SETTINGS), "checkout-index", "--index", "-z", "--stdin"
        self._run_in_source(*command, given="\0".join(pointers), GIT_LFS_SKIP_SMUDGE="0")

    def _find_submodules(self) -> Iterator[tuple["_Export", str]]:
        """Yield each submodule that the user has cloned, with the hash that the commit records."""
        for entry in self._list_files("--stage"):
            attributes, _, path = entry.partition("\t")
            mode, commit_hash, _ = attributes.split()
            if mode != _SUBMODULE_MODE:
                continue
            working_tree, destination = self.working_tree / path, self.destination / path
            # The first is found by name, so also after the submodule was moved or removed.
            candidates = [*self._find_module_directories(path), working_tree / ".git"]
            if git_directory := next(filter(Path.exists, candidates), None):
                yield _Export(git_directory, working_tree, destination, self.watchdog), commit_hash

    def _find_module_directories(self, path: str) -> Iterator[Path]:
        if not (self.destination / ".gitmodules").is_file():
            return
        for entry in self._run_in_copy("config", "-f", ".gitmodules", "-z", "--list").split("\0"):
            key, _, value = entry.partition("\n")
            if key.endswith(".path") and value == path:
                name = key.removeprefix("submodule.").removesuffix(".path")
                if ".." not in Path(name).parts:  # git refuses such a name too
                    yield self._get_git_path(f"modules/{name}")

    def _list_files(self, argument: str) -> list[str]:
        return self._run_in_source("ls-files", "-z", argument).split("\0")[:-1]

    def _get_git_path(self, name: str) -> Path:
        path = self._run_in_source("rev-parse", "--git-path", name).removesuffix("\n")
        return self.destination / path

    def _run_in_source(self, *arguments: str, given: str = "", **variables: str) -> str:
        """Run git in the user's repository, with the copy's work tree and index."""
        variables |= {
            "GIT_DIR": str(self.git_directory),
            "GIT_WORK_TREE": str(self.destination),
            "GIT_INDEX_FILE": str(self.destination / ".git" / "index"),
        }
        return self._run_in_copy(*arguments, given=given, **variables)

    def _run_in_copy(self, *arguments: str, given: str = "", **variables: str) -> str:
        command = *_format_settings(_SETTINGS), *arguments
        return git(
            self.destination, *command, given=given, variables=variables, watchdog=self.watchdog
        )


def _format_settings(settings: tuple[str, ...]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _is_lfs_pointer(path: Path) -> bool:
    return path.is_file() and has_prefix(path, _LFS_POINTER_PREFIX)
