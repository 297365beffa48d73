"""A run's folder as tables, whether the run is finished, under way or was killed."""

import json
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from svmbench._util.redaction import redact
from svmbench.errors import InputError
from svmbench.formulation import Array
from svmbench.store import columns
from svmbench.store.agreement import agreement_columns, can_be_reference
from svmbench.store.manifest import DAMAGE, Manifest, RunInfo, damaged, read_manifest
from svmbench.store.paired import PairedTimings, read_paired_timings
from svmbench.store.records import (
    ALPHA_JOURNAL,
    TRIAL_JOURNAL,
    Record,
    current_records,
    decode_alpha,
    read_journal,
)

if TYPE_CHECKING:
    import pandas as pd

_VALUES = attrgetter(*columns.TRIALS)


@dataclass(frozen=True, eq=False)
class StoredRun:
    """A saved run. `svmbench.store.columns` lists the columns of its tables.

    Attributes
    ----------
    frame : DataFrame
        A row for each finished trial, in the order of the plan.
    steps : DataFrame
        A row for each setting that a trial tried.
    timings : DataFrame
        A row for each timed repeat.
    info : RunInfo
    folder : Path
    traces : DataFrame
        A row for each moment of a traced solve.
    paired : PairedTimings or None
        From ``run --against`` or ``history``.
    """

    frame: "pd.DataFrame"
    steps: "pd.DataFrame"
    timings: "pd.DataFrame"
    info: RunInfo
    folder: Path
    traces: "pd.DataFrame" = field(default_factory=lambda: _table([], columns.TRACES))
    paired: PairedTimings | None = None


def open_run(folder: Path | str) -> StoredRun:
    """Read a run's folder. Raises `InputError` if it is not one, or is from a newer svmbench."""
    folder = Path(folder)
    manifest = read_manifest(folder)
    records = list(current_records(folder, manifest))
    try:
        return _tabulate(folder, manifest, records)
    except DAMAGE as error:
        raise damaged(folder / TRIAL_JOURNAL, error) from error


def load_alpha(folder: Path | str, trial: str) -> Array:
    """The repaired α of a trial, named as in the ``trial`` column. Or w, then the bias."""
    folder = Path(folder)
    latest = [r.id for r in current_records(folder) if r.row and r.row.trial == trial][-1:]
    for entry in read_journal(folder / ALPHA_JOURNAL):
        if entry["id"] in latest:
            return decode_alpha(entry["alpha"])
    raise InputError(f"{redact(folder)} has no answer for the trial {trial!r}.")


def _tabulate(folder: Path, manifest: Manifest, records: list[Record]) -> StoredRun:
    references: dict[str, dict[str, Any]] = {}
    for record in records:
        if (answer := record.outline) and can_be_reference(answer):
            best = references.get(record.problem, answer)
            references[record.problem] = answer if answer["error"] < best["error"] else best
    finished = {record.row.trial: (record.row, record) for record in records if record.row}
    rows, steps, timings, traces = [], [], [], []
    for row, saved in (finished[trial] for trial in manifest.trials if trial in finished):
        if saved.outline and saved.problem in references:
            row = replace(row, **agreement_columns(saved.outline, references[saved.problem]))
        rows.append(_VALUES(row))
        steps += [(row.trial, *step) for step in saved.steps]
        timings += [(row.trial, *columns.TimingRow(*timing)) for timing in saved.timings]
        traces += [(row.trial, row.solver, *moment) for moment in saved.trace]
    frame = _table(rows, columns.TRIALS)
    frame["status"] = frame["status"].map(str).astype("str")
    _redact(frame)
    jobs = int(frame["jobs"].max()) if rows else manifest.info.jobs
    info = replace(manifest.info, jobs=jobs, config=redact(manifest.info.config))
    return StoredRun(
        frame,
        _table(steps, columns.STEPS),
        _table(timings, columns.TIMINGS),
        info,
        folder,
        _table(traces, columns.TRACES),
        read_paired_timings(folder, manifest.attempt),
    )


def _redact(frame: "pd.DataFrame") -> None:
    """Version 0.1 saved secrets and absolute paths as they were."""
    options = {text: json.loads(text) for text in set(frame["solver_options"]) if text}
    known = list(options.values())
    for name in ("solver_name", "message", "solver_status"):
        frame[name] = frame[name].replace({text: redact(text, known) for text in set(frame[name])})
    shown = {text: json.dumps(redact(given)) for text, given in options.items()}
    frame["solver_options"] = frame["solver_options"].replace(shown)


def _table(rows: list[Any], types: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(rows, columns=list(types))
    return table.astype({name: kind for name, kind in types.items() if kind})
