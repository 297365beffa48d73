"""What is saved of a trial, and the journals that hold it: one JSON object a line."""

import base64
import json
import secrets
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from svmbench.formulation import Array
from svmbench.status import Status
from svmbench.store.columns import TRIALS, Row, StepRow, TimingRow, TraceRow
from svmbench.store.manifest import DAMAGE, Manifest, damaged, read_manifest

TRIAL_JOURNAL = "trials.jsonl"
ALPHA_JOURNAL = "alphas.jsonl"


@dataclass(frozen=True)
class Record:
    """One finished trial, or a problem's untimed reference solve, which has no row.

    Attributes
    ----------
    problem : str
    key : str
        A digest of what was asked: the data, the problem, the solver's options and the limits.
    environment : str
        A digest of what answered: the code, the libraries and the machine.
    row : Row or None
        Without the fields that depend on the reference, which are derived on reading.
    outline : dict or None
        What agreement between answers is derived from, if there was an answer.
    alpha : str
        From `encode_alpha`. It is saved in a journal of its own.
    """

    problem: str
    key: str
    environment: str
    row: Row | None = None
    steps: list[StepRow] = field(default_factory=list)
    timings: list[TimingRow] = field(default_factory=list)
    outline: dict[str, Any] | None = None
    alpha: str = ""
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    attempt: str = ""
    trace: list[TraceRow] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        values = vars(self.row).items() if self.row else ()
        return vars(self) | {"row": {name: value for name, value in values if value is not None}}

    @classmethod
    def from_json(cls, entry: dict[str, Any]) -> "Record":
        known = {name: value for name, value in entry["row"].items() if name in TRIALS}
        if known and "formulation" not in known:  # format 1 knew only two-class C-SVC
            known["n_classes"] = 2
        entry["row"] = Row(status=Status(known.pop("status")), **known) if known else None
        return cls(**entry)


def read_records(folder: Path) -> Iterator[Record]:
    """Every record of a run, stale or not. Raises `InputError` if one makes no sense."""
    try:
        yield from map(Record.from_json, read_journal(folder / TRIAL_JOURNAL))
    except DAMAGE as error:
        raise damaged(folder / TRIAL_JOURNAL, error) from error


def current_records(folder: Path, manifest: Manifest | None = None) -> Iterator[Record]:
    """The records that are not stale. Of two for one trial, the later counts."""
    manifest = manifest or read_manifest(folder)
    reused = set(manifest.reused)
    return (r for r in read_records(folder) if r.attempt == manifest.attempt or r.id in reused)


def read_journal(path: Path) -> Iterator[dict[str, Any]]:
    """The entries of a journal, without any that a crash or a full disk cut short."""
    if not path.is_file():
        return
    with path.open("rb") as lines:
        for line in lines:
            try:
                yield json.loads(line)
            except ValueError:
                continue


def encode_alpha(alpha: Array) -> str:
    return base64.b64encode(zlib.compress(alpha.astype("<f8").tobytes(), 1)).decode()


def decode_alpha(text: str) -> Array:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), "<f8").copy()
