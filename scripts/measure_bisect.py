"""How often `svmbench bisect` names the commit that made a solver 10% slower, among 16."""

import json
import os
import random
import subprocess
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import pandas as pd
from publishing import publish, run_parts, shown, with_earlier_rows

from tests.repositories import CONFIG, Repo, solver

TRIES, COMMITS, SLOWDOWN, STEPS = 20, 16, 1.1, 500_000
LOAD = Path(__file__).parent / "gate_study" / "load.py"
METHOD = f"""
Each try makes a repository of {COMMITS} commits. From one of
them on, chosen at random, a solver does {SLOWDOWN} times the arithmetic. The config has one trial
with 5 repeats. On the busy machine, a thread for each core works in random spells.
"""


def try_once(seed: int) -> dict[str, float]:
    culprit = random.Random(seed).randrange(1, COMMITS)
    with TemporaryDirectory() as folder:
        repo, hashes = Repo(Path(folder)), []
        for number in range(COMMITS):
            code = solver(steps=round(STEPS * (SLOWDOWN if number >= culprit else 1)))
            hashes.append(repo.commit(f"Change {number}", {"ci.yaml": CONFIG, "mine.py": code}))
        command = ["-m", "svmbench", "bisect", f"{folder}/ci.yaml", "--good", hashes[0], "--json"]
        start = monotonic()
        done = subprocess.run([sys.executable, *command], capture_output=True, text=True)
    if not done.stdout:
        sys.exit(done.stderr)
    answer = json.loads(done.stdout)
    outcome = {
        "right": answer["first_bad"] == hashes[culprit],
        "no answer": answer["first_bad"] is None,
        "runs": answer["runs"],
        "seconds": monotonic() - start,
        "load": os.getloadavg()[0],
    }
    shown(outcome | {"summary": answer["summary"]})
    return outcome


def measure(machine: str, out: Path) -> None:
    command = [sys.executable, LOAD, "bisect"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) if machine == "busy" else nullcontext():
        outcomes = pd.DataFrame(map(try_once, range(TRIES)))
    counts = outcomes[["right", "no answer"]].sum()
    typical = outcomes[["runs", "seconds", "load"]].median().add_prefix("median ")
    row = {"machine": machine, "tries": TRIES, **counts, **typical}
    publish("bisect", "Finding the commit", METHOD, with_earlier_rows(row, out / "bisect.csv"), out)


if __name__ == "__main__":
    run_parts({machine: partial(measure, machine) for machine in ("quiet", "busy")}, __doc__)
