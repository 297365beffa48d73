"""The solver to deploy, from a saved run: over all of its problems, and for each kind."""

import json
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from svmbench._util.wording import MEGABYTE, notice
from svmbench.analysis.completeness import planned_solvers, progress_of
from svmbench.analysis.noise import trial_errors
from svmbench.analysis.scaling import size_families
from svmbench.analysis.scores import SCORES
from svmbench.config import KernelSettings
from svmbench.errors import InputError
from svmbench.formulation import FORMULATIONS
from svmbench.recommend.choice import Recommendation, Setup, choose
from svmbench.recommend.code import reading_of
from svmbench.recommend.extrapolation import Estimate, estimate_memory, estimate_time
from svmbench.recommend.reasons import why_this_setting
from svmbench.recommend.requirements import Candidates, Entry, Requirements, shortfall
from svmbench.runner.plan import weights_text
from svmbench.solvers.reference import SolverRef
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP
from svmbench.status import Status
from svmbench.store import StoredRun, open_run
from svmbench.store.columns import gap_asked
from svmbench.store.scores import METRICS


class _Trial(NamedTuple):
    entry: Entry
    row: Any


def open_for_choice(folder: Path, needs: Requirements) -> StoredRun:
    """Read a run, and say on stderr what makes it a poor basis for the choice."""
    run = open_run(folder)
    if run.frame.empty:
        raise InputError(f"{folder} has no finished trial. Run its config again to resume it.")
    if progress := progress_of(run):
        notice(f"The run is unfinished, at {progress}. Run its config again for the rest.")
    if needs.tolerance and needs.tolerance < (tightest := _tightest_tolerance(run)):
        notice(
            f"The run asked for no gap below {tightest:g}, so only answers that went further "
            f"qualify. For a fair choice, add {needs.tolerance:g} to its config's tolerance."
        )
    return run


def recommend(
    run: StoredRun,
    limits: Requirements | None = None,
    samples: int | None = None,
    candidates: Candidates | None = None,
) -> Recommendation:
    """The fastest solver that meets ``limits`` on every problem of a run.

    The tolerance is by default the run's tightest. With ``samples``, each problem that was run at
    several sizes is judged at that many rows, by extrapolation where it was not measured.
    """
    needs = limits or Requirements()
    needs = replace(needs, tolerance=needs.tolerance or _tightest_tolerance(run))
    lacking = _lacking_trials(run, (candidates or Candidates()).among(planned_solvers(run)))
    frame, left_out = _comparable(run, lacking, samples)
    if frame.empty:
        untried = tuple(lacking.columns[lacking.any()])
        return replace(choose([], needs), untried=untried, left_out=left_out)
    trials = [
        min(same, key=lambda trial: _merit([trial], needs))
        for same in _grouped((_trial(row) for row in frame.itertuples()), "problem", "threads")
    ]
    if samples:
        trials = [_at_size(same, samples, needs) for same in _grouped(trials, "family", "threads")]
    by_kind, mixed = defaultdict(list), frame["formulation"].nunique() > 1
    for trial in trials:
        by_kind[_kind(trial.row, mixed)].append(trial)
    kinds = {kind: _judge(run, own, needs) for kind, own in by_kind.items() if len(by_kind) > 1}
    return replace(_judge(run, trials, needs), kinds=kinds, left_out=left_out)


def _kind(row: Any, among_formulations: bool) -> str:
    formulation = f"{FORMULATIONS[row.formulation].title}, " if among_formulations else ""
    return f"{formulation}{row.kernel} kernel{', hard margin' if math.isinf(row.C) else ''}"


def _tightest_tolerance(run: StoredRun) -> float:
    return min(map(gap_asked, run.frame["tolerance"]), default=DEFAULT_SETTINGS_GAP)


def _lacking_trials(run: StoredRun, solvers: Sequence[str]) -> pd.DataFrame:
    """By problem and solver, whether any trial has yet to run."""
    counts = pd.crosstab(run.frame["problem"], run.frame["solver"])
    planned = math.prod(len(run.info.config.get(key, ())) for key in ("tolerances", "threads"))
    expected = max(counts.max(axis=None), planned) if progress_of(run) else counts.max(axis=None)
    return counts.reindex(columns=solvers, fill_value=0) < expected


def _comparable(
    run: StoredRun, lacking: pd.DataFrame, samples: int | None
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows to judge, with their ``noise`` and ``family``, and why the others are left out."""
    frame = run.frame[run.frame["solver"].isin(lacking.columns)]
    frame = frame.assign(
        noise=trial_errors(frame["trial"], run.timings), family=size_families(frame)
    )
    left_out = dict.fromkeys(lacking.index[lacking.any(axis=1)], "Not every trial has run yet.")
    no_margin = frame[frame["status"] == Status.NOT_SEPARABLE]
    left_out |= dict(zip(no_margin["problem"], no_margin["message"], strict=True))
    frame = frame[~frame["problem"].isin(left_out)]
    if samples and not frame.empty:
        sizes = frame.groupby("family")["n_samples"].transform("nunique")
        single = (sizes == 1) & (frame["n_samples"] != samples)
        if single.all():
            raise InputError(
                f"--samples: {run.info.name} has each problem at one size only, which shows no "
                "trend. Give its config a list of samples, or pass the data to recommend instead."
            )
        left_out |= dict.fromkeys(frame.loc[single, "problem"], "It was run at one size only.")
        frame = frame[~single]
    return frame, left_out


def _grouped(trials: Iterable[_Trial], *columns: str) -> list[list[_Trial]]:
    """Each solver's trials, divided by their values in ``columns``."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.row.solver, *(getattr(trial.row, name) for name in columns)].append(trial)
    return list(groups.values())


def _trial(row: Any) -> _Trial:
    status = Status(row.status)
    seconds = row.time_limit_s if status is Status.TIMEOUT else row.time_s
    memory = row.peak_memory_mb * MEGABYTE
    entry = Entry(
        row.solver,
        row.problem,
        row.licence,
        status,
        row.message,
        error=math.inf if math.isnan(row.gap) else max(row.gap, row.dual_infeasibility),
        time=Estimate.measured(seconds) if math.isfinite(seconds) else None,
        memory=Estimate.measured(memory) if math.isfinite(memory) else None,
        noise=row.noise,
    )
    return _Trial(entry, row)


def _merit(trials: Sequence[_Trial], needs: Requirements) -> tuple[int, float]:
    """A key that orders one solver's settings: the fastest that qualify, or else the nearest."""
    answer = choose((trial.entry for trial in trials), needs)
    if answer.qualifiers:
        return 0, answer.qualifiers[0].time.value
    (miss,) = answer.rejected.values()
    return miss.problems, miss.excess


def _at_size(series: Sequence[_Trial], rows: int, needs: Requirements) -> _Trial:
    """One solver's trials on the sizes of one problem, carried to ``rows``."""
    by_size = {trial.row.n_samples: trial for trial in series}
    size = max((size for size in by_size if size <= rows), default=min(by_size))
    entry, row = by_size[size]
    entry = replace(entry, problem=f"{row.family} at {rows:,} rows")
    accuracy = Requirements(needs.tolerance)
    if shortfall(entry, accuracy):
        return _Trial(replace(entry, sample=size if size != rows else None), row)
    good = {n: trial.entry for n, trial in by_size.items() if not shortfall(trial.entry, accuracy)}
    time = estimate_time({n: one.time.value for n, one in good.items() if one.time}, rows, row.form)
    used = {n: one.memory.value for n, one in good.items() if one.memory}
    memory = estimate_memory(used, rows, form=row.form) if used else None
    return _Trial(replace(entry, time=time, memory=memory), row)


def _judge(run: StoredRun, trials: Sequence[_Trial], needs: Requirements) -> Recommendation:
    """Each solver competes with the one thread count that serves it best."""
    entered = []
    for own in _grouped(trials):
        choices = _grouped(own, "threads")
        entered += min(choices, key=lambda choice: (-len(choice), _merit(choice, needs)))
    answer = choose((trial.entry for trial in entered), needs)
    # A timed grid has no one setting to deploy.
    won = [t for t in entered if t.row.solver == answer.solver and pd.isna(t.row.fits)]
    return replace(answer, setup=_setup(run, won) if won else None)


def _setup(run: StoredRun, won: Sequence[_Trial]) -> Setup:
    """For the largest data set: the setting that predicts best, and the fastest of equals."""
    settings = max(_grouped(won, "dataset", "n_samples"), key=lambda same: same[0].row.n_samples)
    # A score on the training rows would only pick the largest C.
    tested = (s for s in SCORES if all(pd.notna(getattr(one.row, s.test)) for one in settings))
    score = next(tested, None)
    trial = max(settings, key=lambda one: (score and getattr(one.row, score.test), -one.row.time_s))
    row = trial.row
    datasets = {one["source"]["name"]: one for one in run.info.config.get("datasets", ())}
    dataset = datasets.get(row.dataset, {})
    source = dataset.get("source", {})
    # The row has the number that "scale" came to, which holds for these rows only.
    asked = {one["gamma"] for one in dataset.get("kernels", ()) if one["name"] == row.kernel}
    kernel = KernelSettings(row.kernel, asked.pop() if len(asked) == 1 else float(row.gamma))
    if row.kernel == "poly":
        kernel = replace(kernel, degree=int(row.degree), coef0=float(row.coef0))
    weights = {weights_text(one): one for one in dataset.get("class_weights", ())}
    kind = FORMULATIONS[row.formulation]
    reading = reading_of(source)
    if any(dataset.get("samples", ())):
        reading["samples"] = int(row.n_samples)
    if dataset.get("seed"):
        reading["seed"] = dataset["seed"]
    names = (f"{part}_{name}" for part in ("train", "test") for name in METRICS[kind.task])
    return Setup(
        problem=trial.entry.problem,
        kernel=kernel,
        formulation=kind(**{name: float(getattr(row, name)) for name in kind.parameters}),
        class_weight=weights.get(row.class_weight),
        reading=reading,
        scale=source.get("scale", "none"),
        raw=not (source.get("builtin") or row.sparse),
        scores={name: getattr(row, name) for name in names if pd.notna(getattr(row, name))},
        primal=bool(row.primal),
        setting=float(row.setting) if pd.notna(row.setting) else None,
        weighted=row.dataset in run.info.weighted,
        trial=row.trial,
        solver=SolverRef(row.solver_name, row.solver, json.loads(row.solver_options or "{}")),
        threads=int(row.threads),
        install=row.install,
        classes=tuple(map(tuple, run.info.classes.get(row.dataset, ()))),
        why=why_this_setting(len(settings), score, row),
    )
