"""The program that runs a config inside a checkout.

Only there can the config's solvers and data be resolved, so it also saves each certified trial's
task for paired timing.
"""

import pickle
import sys
from pathlib import Path

from svmbench.config import load_config
from svmbench.errors import InputError
from svmbench.history import TASK_INDEX
from svmbench.runner import run_sweep
from svmbench.runner.paired import TimedTrial, save_task
from svmbench.runner.plan import make_plan, make_task, pose
from svmbench.status import Status


def run_config(config_path: Path, output_directory: Path, task_directory: Path, jobs: int) -> None:
    config = load_config(config_path)
    plan, solvers = make_plan(config), {solver.label: solver for solver in config.solvers}
    frame = run_sweep(config, output_directory, jobs=jobs, plan=plan).frame
    certified = frame[frame["status"] == Status.CERTIFIED]
    settings = dict(zip(certified["trial"], certified["setting"].fillna(0), strict=True))
    index = {}
    for problem in plan.problems:
        posed = problem.posed or pose(problem.sample.read(), problem.settings)
        for trial in (trial for trial in problem.trials if trial.name in settings):
            task = make_task(trial.row, posed, solvers[trial.row.solver], config.limits)
            save_task(task, task_directory / problem.key, task_path := task_directory / trial.key)
            process_key = task.solver.name, task.threads
            index[trial.name] = TimedTrial(task_path, settings[trial.name] or None, process_key)
    (task_directory / TASK_INDEX).write_bytes(pickle.dumps(index))


if __name__ == "__main__":
    try:
        run_config(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
