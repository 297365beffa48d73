"""Measures what the runner and its reports cost, and how closely it keeps a time limit."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, time
from typing import Any

import pandas as pd
import psutil
from playwright.sync_api import sync_playwright
from publishing import publish, run_parts, shown
from timing import seconds

from svmbench.config import load_config
from svmbench.report.files import write_reports
from svmbench.runner import Progress, run_sweep
from svmbench.store import Row
from svmbench.store.records import read_records
from tests.synthetic_runs import stored_run, sweep_rows

PROBLEMS, TRIALS, BUSY_TRIALS, STUCK_TRIALS = 500, (1000, 10_000), 40, 5
PLUG_INS = """
import ctypes
from pathlib import Path
from time import process_time, time

import svmbench

def busy(qp, tolerance):
    until = process_time() + 0.1
    alpha = svmbench.solve(qp, "quadprog", 1e-10, threads=1).alpha
    while process_time() < until:
        pass
    return alpha

def stuck(qp, tolerance, log):
    Path(log).write_text(repr(time()))
    ctypes.PyDLL(None).sleep(600)
"""
METHOD = """
Tiny problems have 20 rows, an RBF kernel, a tolerance of 1e-6 and 5 repeats. The framework's time
is the wall time of `run_sweep` less the solves of the search and of the repeats. It includes
planning, starting the workers, certificates, the reference, calibration, saving and reading the
run back, but not the reports. "Once running" counts from the first row to the last. The parent's
memory is its resident size at the last row, in a process of its own.

For `--jobs`, each solve spins for 100 ms of processor time. For the time limit, the solver blocks
in C holding the GIL, and the overrun runs from the limit to the moment that its row is saved.

The reports are those of a run of 8 solvers with invented figures.
"""

Figure = tuple[str, float, str]


class Watch(Progress):
    def __init__(self) -> None:
        self.first = self.last = 0.0
        self.planned = self.finished = self.resident = 0

    def begin(self, planned: int, reused: int) -> None:
        self.planned = planned

    def finish_trial(self, row: Row) -> None:
        self.last = time()
        self.first = self.first or self.last
        self.finished += 1
        if self.finished == self.planned:
            self.resident = psutil.Process().memory_info().rss


def tiny(problems: int, solver: Any, **changes: Any) -> dict[str, Any]:
    return {
        "datasets": [{"builtin": "moons", "samples": 20}],
        "C": [1 + step / problems for step in range(problems)],
        "solvers": [solver],
        **changes,
    }


def sweep(settings: dict[str, Any], jobs: int = 1) -> dict[str, float]:
    config, watch = load_config(settings), Watch()
    with TemporaryDirectory() as folder:
        began = perf_counter()
        run = run_sweep(config, folder, jobs=jobs, progress=watch)
        wall = perf_counter() - began
        run_sweep(config, folder)
        resumed = perf_counter() - began - wall
        if sum(bool(record.row) for record in read_records(Path(folder))) != len(run.frame):
            raise RuntimeError("The second run did not reuse every trial.")
    trials = len(run.frame)
    solving = (run.steps["time_s"].sum() + run.timings["time_s"].sum()) / trials
    return {
        "wall": wall,
        "framework_ms": 1e3 * (wall / trials - solving),
        "running_ms": 1e3 * ((watch.last - watch.first) / max(trials - 1, 1) - solving),
        "memory_mb": watch.resident / 2**20,
        "resumed": resumed,
        "ended": watch.last,
    }


def in_new_process(settings: dict[str, Any]) -> dict[str, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(sweep, settings).result()


def figures(folder: Path) -> Iterator[Figure]:
    sweep(tiny(1, "smo"))  # so that numba's cache is full
    for solver in ("smo", "quadprog"):
        found = sweep(tiny(PROBLEMS, solver))
        yield f"Framework time a trial, {PROBLEMS} problems, {solver}", found["framework_ms"], "ms"
        yield f"The same once running, {solver}", found["running_ms"], "ms"
    for trials in TRIALS:
        found = in_new_process(tiny(trials // 2, "smo", tolerance=[1e-4, 1e-6]))
        yield f"Framework time a trial once running, {trials:,} trials", found["running_ms"], "ms"
        yield f"Parent's memory, {trials:,} trials", found["memory_mb"], "MB"
        yield f"Resuming a finished run, {trials:,} trials", found["resumed"], "s"

    plug_ins = folder / "overhead_solvers.py"
    plug_ins.write_text(PLUG_INS)
    busy = tiny(BUSY_TRIALS, f"{plug_ins}:busy", tolerance="default")
    one, two = (sweep(busy, jobs)["wall"] for jobs in (1, 2))
    yield f"Speed-up of --jobs 2, {len(busy['C'])} trials", one / two, "×"

    log, overruns = folder / "began", []
    stuck = {"name": f"{plug_ins}:stuck", "options": {"log": str(log)}}
    for _ in range(STUCK_TRIALS):
        ended = sweep(tiny(1, stuck, limits={"time": 1}))["ended"]
        overruns.append(ended - float(log.read_text()) - 1)
    yield f"Worst overrun of a 1 s limit, of {len(overruns)}", max(overruns), "s"


def report_figures(folder: Path) -> Iterator[Figure]:
    size, page_file = f"{TRIALS[-1]:,} trials", folder / "report.html"
    writing = partial(write_reports, stored_run(sweep_rows(TRIALS[-1] // 8), folder))
    yield f"Writing the reports, {size}", seconds(writing, 5), "s"
    yield f"report.html, {size}", page_file.stat().st_size / 2**20, "MB"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_function("!document.querySelector('figure:not([data-drawn])')")
        yield f"Drawing every chart in Chromium, {size}", perf_counter() - began, "s"


def overhead(out: Path) -> None:
    with TemporaryDirectory() as folder:
        rows = [
            shown({"measure": measure, "value": round(value, 3), "unit": unit})
            for part in (figures, report_figures)
            for measure, value, unit in part(Path(folder))
        ]
    publish("overhead", "The runner's own cost", METHOD, pd.DataFrame(rows), out)


if __name__ == "__main__":
    run_parts([overhead], __doc__)
