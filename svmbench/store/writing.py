"""Saving a run as it goes, so that whatever ends it loses no finished trial."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from time import monotonic

from svmbench._util.redaction import redact
from svmbench.errors import InputError
from svmbench.store.files import writing_to
from svmbench.store.manifest import MANIFEST, Manifest, RunInfo, read_manifest, write_manifest
from svmbench.store.paired import PAIRED_TIMINGS
from svmbench.store.records import (
    ALPHA_JOURNAL,
    TRIAL_JOURNAL,
    Record,
    current_records,
    read_journal,
)

REPORTS = ("results.csv", "report.md", "report.html")
# The manifest is last, so that a folder caught half set aside is still a run.
_OWN_FILES = (*REPORTS, PAIRED_TIMINGS, ALPHA_JOURNAL, TRIAL_JOURNAL, MANIFEST)
_LOCK = ".svmbench.lock"
_ARCHIVE_PREFIX = "previous"
_SYNC_EVERY_S = 1.0
RESUMABLE = "The finished trials are kept, and the same command runs the rest."


class RunWriter:
    """The one writer of a folder. Get it from `hold_folder`.

    ``archive`` is the directory in which the folder's earlier run was archived, or None.
    """

    def __init__(self, folder: Path, archive: Path | None = None) -> None:
        self.folder, self.archive = folder, archive
        self._attempt = secrets.token_hex(8)
        self._synced = monotonic()

    def archive_run(self) -> None:
        """Copy the folder's run into ``archive``, leaving its records available for reuse."""
        record_ids = {record.id for record in current_records(self.folder)}
        with writing_to(self.folder):
            self.archive = _create_archive_directory(self.folder, _ARCHIVE_PREFIX)
            for name in (ALPHA_JOURNAL, TRIAL_JOURNAL):
                if (source := self.folder / name).exists():
                    # Without stale records, which would make each archive larger than the last.
                    entries = (entry for entry in read_journal(source) if entry["id"] in record_ids)
                    with (self.archive / name).open("wb") as journal:
                        shutil.copymode(source, self.archive / name)
                        journal.writelines(map(_encode_entry, entries))
            shutil.copy(self.folder / MANIFEST, self.archive)
            _move_entries(self.folder, [*REPORTS, PAIRED_TIMINGS], self.archive)

    def begin(self, info: RunInfo, trials: list[str], reused: list[str]) -> None:
        """Make the folder stand for this plan, with the earlier records whose ids are given."""
        write_manifest(self.folder, Manifest(info, trials, self._attempt, reused))
        with writing_to(self.folder, RESUMABLE):
            for name in (ALPHA_JOURNAL, TRIAL_JOURNAL):
                _end_last_line(self.folder / name)

    def save(self, record: Record) -> None:
        # A closed file survives any signal. Only a power cut needs the much slower sync.
        if sync := monotonic() - self._synced > _SYNC_EVERY_S:
            self._synced = monotonic()
        entry = record.as_json() | {"attempt": self._attempt}
        if alpha := entry.pop("alpha"):
            self._append(ALPHA_JOURNAL, {"id": record.id, "alpha": alpha}, sync)
        self._append(TRIAL_JOURNAL, entry, sync)

    def _append(self, name: str, entry: dict[str, object], sync: bool) -> None:
        path = self.folder / name
        with writing_to(path, RESUMABLE), path.open("ab") as journal:
            journal.write(_encode_entry(entry))
            if sync:
                journal.flush()
                os.fsync(journal.fileno())


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other commands out of a folder, making it if need be."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK, blocking=False)
    with writing_to(folder, "Choose another folder with --out."):
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            (folder / ".gitignore").write_text("*\n")
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another run is using {redact(folder)}. Wait for it, or choose another folder "
                "with --out."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def hold_folder(folder: Path, *, fresh: bool = False) -> Iterator[RunWriter]:
    """Lock a folder for one run. ``fresh`` sets old results aside."""
    with locked(folder):
        present = [name for name in _OWN_FILES if os.path.lexists(folder / name)]
        archive = None
        if present and fresh:
            archive = archive_entries(folder, present, _ARCHIVE_PREFIX)
        elif MANIFEST in present:
            read_manifest(folder)
        elif present:
            raise InputError(
                f"{redact(folder)} is not a run, and a run would overwrite its {present[0]}. "
                "Choose another folder with --out, or set the file aside with --fresh."
            )
        yield RunWriter(folder, archive)


def archive_entries(directory: Path, names: Iterable[str], prefix: str) -> Path:
    """Move entries of ``directory`` into a new subdirectory ``<prefix>-<time>``, and return it."""
    with writing_to(directory):
        archive = _create_archive_directory(directory, prefix)
        _move_entries(directory, names, archive)
    return archive


def _create_archive_directory(parent: Path, prefix: str) -> Path:
    archive = parent / f"{prefix}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    archive.mkdir()
    return archive


def _move_entries(directory: Path, names: Iterable[str], destination: Path) -> None:
    for name in names:
        if os.path.lexists(directory / name):
            (directory / name).rename(destination / name)


def _encode_entry(entry: dict[str, object]) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def _end_last_line(path: Path) -> None:
    """Keep the next entry from joining one that was cut short."""
    if path.is_symlink():
        raise InputError(f"{path.name} is a link, and a run would write through it. Use --fresh.")
    with path.open("a+b") as journal:
        if journal.tell():
            journal.seek(-1, os.SEEK_END)
            if journal.read(1) != b"\n":
                journal.write(b"\n")
