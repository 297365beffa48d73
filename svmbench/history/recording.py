"""A history's folder: a run for each commit, and a ledger of what was done and how."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from svmbench._util.wording import count_of
from svmbench.errors import InputError
from svmbench.gate.thresholds import Thresholds
from svmbench.history import LEDGER
from svmbench.history.checkout import BrokenCommit, Project
from svmbench.history.pairing import PairedComparer, is_precise
from svmbench.history.repository import Commit
from svmbench.report.files import write_reports
from svmbench.runner.processes.pool import WorkerPool
from svmbench.store import StoredRun, open_run, write_atomically
from svmbench.store.files import writing_to
from svmbench.store.writing import archive_entries, locked

TREND_FILES = ("trend.html", "trend.md")
_FOLDER_LETTERS = 12
# Hidden, so that `svmbench report history/*` lists neither.
_ARCHIVE_PREFIX, _STAGING_DIRECTORY = ".previous", ".incoming"


@dataclass(frozen=True)
class _Entry:
    """``question`` is `Project.digest` at the time, and ``skipped`` the cause if there is one."""

    question: str
    skipped: str = ""


_LEDGERS = TypeAdapter(dict[str, _Entry])


def record_history(
    project: Project,
    commits: Sequence[Commit],
    out: Path,
    retry: bool,
    thresholds: Thresholds,
    budget_s: float,
    notice: Callable[[str], None],
) -> tuple[list[StoredRun], dict[str, str]]:
    """Run the commits that ``out`` lacks. Returns their runs, and by hash why others have none."""
    question = project.digest()
    with writing_to(out, "Choose another folder with --out."):
        if not (out / LEDGER).exists() and any((out / name).exists() for name in TREND_FILES):
            raise InputError(f"A history would overwrite the trend in {out}. Choose another --out.")
    with locked(out), _Recorder(project, thresholds, budget_s, notice) as recorder:
        ledger = _read_ledger(out)
        # Runs of another config would show as trials that came and went.
        if any(entry.question != question for entry in ledger.values()):
            if saved := [_folder(out, n).name for n in ledger if _folder(out, n).is_dir()]:
                _archive_results(out, [*TREND_FILES, *saved, LEDGER], notice)
            ledger = {}
        line = project.repository.ancestry({*ledger, *(commit.hash for commit in commits)})
        places = {commit.hash: place for place, commit in enumerate(line)}

        def is_done(name: str) -> bool:
            if not (entry := ledger.get(name)):
                return False
            return not retry if entry.skipped else _folder(out, name).is_dir()

        def record(commit: Commit) -> None:
            directory, cause = _folder(out, commit.hash), ""
            if directory.exists():  # the ledger does not list it, so its config is unknown
                _archive_results(out, [directory.name], notice)
            try:
                recorder.run_commit(commit, directory)
            except BrokenCommit as error:
                cause = str(error)
                notice(f"Skipped {commit.short}. {cause}")
            ledger[commit.hash] = _Entry(question, cause)
            # In order, so that the folder still shows its trend away from the repository.
            ordered = sorted(ledger, key=lambda name: places.get(name, 0))
            _write_ledger(out, {name: ledger[name] for name in ordered})

        due = [commit for commit in commits if not is_done(commit.hash)]
        reused = len(commits) - len(due)
        notice(f"{count_of(len(commits), 'commit')}: {reused:,} done before, {len(due):,} to run.")
        if due and (reference := _find_reference(out, ledger, line)):
            recorder.set_reference(reference)
        for number, commit in enumerate(due, start=1):
            notice(f"[{number}/{len(due)}] {commit}")
            record(commit)
    runs, skipped = _opened(out, {commit.hash: ledger[commit.hash] for commit in commits})
    if not runs:
        last = commits[-1]
        raise InputError(
            f"No commit could be run. At {last.short}: {skipped[last.hash]} "
            "Mend the config or --setup; after any other remedy, add --retry."
        )
    return runs, skipped


def open_runs(paths: Sequence[Path]) -> tuple[list[StoredRun], dict[str, str]]:
    """Runs and whole histories, as `record_history` returns them."""
    runs: list[StoredRun] = []
    skipped: dict[str, str] = {}
    for path in paths:
        if (path / LEDGER).is_file():
            own_runs, own_skipped = _opened(path, _read_ledger(path))
            runs, skipped = runs + own_runs, skipped | own_skipped
        elif path.name not in (LEDGER, *TREND_FILES):  # which history/* lists too
            runs.append(open_run(path))
    if not runs:
        raise InputError(f"{paths[0]} holds no run.")
    return runs, skipped


def _opened(out: Path, ledger: dict[str, _Entry]) -> tuple[list[StoredRun], dict[str, str]]:
    folders = (_folder(out, name) for name, entry in ledger.items() if not entry.skipped)
    skipped = {name: entry.skipped for name, entry in ledger.items() if entry.skipped}
    return [open_run(folder) for folder in folders if folder.is_dir()], skipped


def _find_reference(out: Path, ledger: dict[str, _Entry], line: Sequence[Commit]) -> Commit | None:
    """Return the commit that the saved runs were paired with, or else the oldest that has a run."""
    runs = _opened(out, ledger)[0]
    hashes = [run.paired.reference for run in runs if run.paired]
    hashes += [run.info.commit for run in runs]
    commits = {commit.hash: commit for commit in line}
    return next((commits[name] for name in hashes if name in commits), None)


class _Recorder(ExitStack):
    """Runs commits, and times each in pairs with a reference: the first that can be run."""

    def __init__(
        self,
        project: Project,
        thresholds: Thresholds,
        budget_s: float,
        notice: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._project, self._thresholds = project, thresholds
        self._budget_s, self._notice = budget_s, notice
        self._comparer: PairedComparer | None = None

    def set_reference(self, commit: Commit) -> None:
        """Set up the reference of an earlier invocation again."""
        if self._thresholds.correctness_only:
            return
        self._notice(f"Setting up the reference commit {commit}")
        try:
            self.run_commit(commit)
        except BrokenCommit as cause:
            raise InputError(
                f"The history's reference commit {commit} cannot be run any more. {cause} "
                "Choose another --out to start a new history."
            ) from None

    def run_commit(self, commit: Commit, directory: Path | None = None) -> None:
        """Run ``commit``, and save its run as ``directory``. Raises `BrokenCommit`."""
        with ExitStack() as stack:
            checkout = stack.enter_context(self._project.at(commit))
            checkout.run()
            if self._comparer:
                self._comparer.compare(checkout, self._thresholds, is_precise)
            if directory:
                _save_run(checkout.last_run.folder, directory)
            if not (self._comparer or self._thresholds.correctness_only):
                self.enter_context(stack.pop_all())
                pool = self.enter_context(WorkerPool())
                self._comparer = PairedComparer(checkout, pool, self._budget_s, lambda _: None)


def _save_run(source: Path, directory: Path) -> None:
    staging = directory.with_name(_STAGING_DIRECTORY)
    write_reports(open_run(source))
    with writing_to(directory):
        shutil.rmtree(staging, ignore_errors=True)
        shutil.copytree(source, staging)
        staging.rename(directory)


def _archive_results(out: Path, names: list[str], notice: Callable[[str], None]) -> None:
    notice(f"The earlier results are archived in {archive_entries(out, names, _ARCHIVE_PREFIX)}.")


def _folder(out: Path, name: str) -> Path:
    return out / name[:_FOLDER_LETTERS]


def _write_ledger(out: Path, ledger: dict[str, _Entry]) -> None:
    write_atomically(out / LEDGER, _LEDGERS.dump_json(ledger, indent=1).decode())


def _read_ledger(out: Path) -> dict[str, _Entry]:
    path = out / LEDGER
    try:
        return _LEDGERS.validate_json(path.read_bytes()) if path.exists() else {}
    except (OSError, ValidationError):
        raise InputError(f"{path} is not a history's ledger. Choose another folder.") from None
