"""``paired.json``: a run's paired timings against a reference commit."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from svmbench.store.files import write_atomically
from svmbench.store.manifest import DAMAGE, damaged, read_manifest

PAIRED_TIMINGS = "paired.json"

Round: TypeAlias = list[tuple[float, float]]
"""The reference's time and the run's own, in seconds, for each pair of solves by two processes."""


@dataclass(frozen=True)
class PairedTimings:
    """The ``reference`` commit's hash, and the ``rounds`` of each trial."""

    reference: str
    rounds: dict[str, list[Round]]


def write_paired_timings(directory: Path, timings: PairedTimings) -> None:
    content = {"attempt": read_manifest(directory).attempt, **vars(timings)}
    write_atomically(directory / PAIRED_TIMINGS, json.dumps(content) + "\n")


def read_paired_timings(directory: Path, attempt: str) -> PairedTimings | None:
    """Return the timings, unless there are none or they are from before this ``attempt``."""
    if not (path := directory / PAIRED_TIMINGS).is_file():
        return None
    from pydantic import TypeAdapter

    try:
        content = json.loads(path.read_bytes())
        is_current = content.pop("attempt") == attempt
        return TypeAdapter(PairedTimings).validate_python(content) if is_current else None
    except DAMAGE as error:
        raise damaged(path, error) from error
