"""Kills a sweep at seeded random moments, and checks what resuming it gives."""

import json
import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep

import pandas as pd
import psutil
from publishing import publish, run_parts

from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.store import open_run
from svmbench.store.records import read_records

KILLS = 50
SWEEP = {
    "datasets": [{"builtin": "moons", "samples": [20, 30]}],
    "C": list(range(1, 16)),
    "solvers": ["quadprog"],
    "tolerance": [1e-6, 1e-10],
}
METHOD = """
`svmbench run` on {planned} small trials was killed with SIGKILL {kills} times, each at a seeded
random moment between its first line of output and the time at which it would have exited. Each
folder was then resumed. A trial is lost if it was announced or readable before the kill and was
not kept, or has no row at the end. It is doubled if it was saved twice.

In all: {lost} lost, {doubled} doubled, {left} processes left running.
"""


def interrupt(config: Path, folder: Path, after: float | None) -> tuple[float, int, int]:
    """The seconds that a sweep ran, the trials that it announced, and the processes it left."""
    command = [sys.executable, "-m", "svmbench", "run", config, "--out", folder]
    family = []
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        process.stderr.readline()
        began = monotonic()
        try:
            process.wait(after)
        except subprocess.TimeoutExpired:
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()
        ran = monotonic() - began
        announced = sum(line.startswith(b"[") for line in process.stderr)
    deadline = monotonic() + 5
    while (left := sum(map(is_running, family))) and monotonic() < deadline:
        sleep(0.02)
    return ran, announced, left


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_and_resume(config: Path, after: float, planned: set[str]) -> dict[str, float]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _, announced, left = interrupt(config, folder, after)
        kept = set()
        if (folder / "run.json").exists():
            kept = timings(open_run(folder).frame)
        frame = run_sweep(load_config(config), folder).frame
        saved = Counter(record.row.trial for record in read_records(folder) if record.row)
    missing = len(planned ^ set(frame["trial"])) + len(kept - timings(frame))
    return {
        "killed after s": round(after, 2),
        "rows kept": len(kept),
        "rows after resuming": len(frame),
        "certified": int((frame["status"] == "certified").sum()),
        "lost": missing + max(announced - len(kept), 0),
        "doubled": saved.total() - len(saved),
        "left running": left,
    }


def timings(frame: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(frame["trial"], map(repr, frame["time_s"]), strict=True))


def resuming(out: Path) -> None:
    with TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        config, whole = Path(name, "sweep.yaml"), Path(name, "whole")
        config.write_text(json.dumps(SWEEP))
        interrupt(config, Path(name, "compiling"), None)
        duration = interrupt(config, whole, None)[0]
        planned = set(open_run(whole).frame["trial"])
        seeded = random.Random(0)
        moments = sorted(seeded.uniform(0, duration) for _ in range(KILLS))
        frame = pd.DataFrame(pool.map(lambda at: kill_and_resume(config, at, planned), moments))
    lost, doubled, left = frame[["lost", "doubled", "left running"]].sum()
    totals = {"lost": lost, "doubled": doubled, "left": left}
    method = METHOD.format(planned=len(planned), kills=len(frame), **totals)
    publish("kill_and_resume", "Killing and resuming a sweep", method, frame, out)
    if any(totals.values()):
        sys.exit("A kill lost or doubled a trial, or left a process running.")


if __name__ == "__main__":
    run_parts([resuming], __doc__)
