"""``run --against``: the working tree compared with a commit."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from svmbench.errors import InputError
from svmbench.gate.comparison import Comparison
from svmbench.gate.thresholds import Thresholds
from svmbench.history.checkout import BrokenCommit, Checkout, Project
from svmbench.history.pairing import PairedComparer
from svmbench.report.files import write_reports
from svmbench.runner.processes.pool import WorkerPool
from svmbench.store import open_run
from svmbench.store.files import writing_to
from svmbench.store.writing import hold_folder


def compare_working_tree(
    project: Project,
    revision: str,
    output_directory: Callable[[str], Path],
    thresholds: Thresholds,
    *,
    budget_s: float,
    jobs: int,
    notice: Callable[[str], None],
) -> Comparison:
    """Run the config in copies of both, and save the working tree's run.

    ``output_directory`` gives the directory for the run, from the config's name.

    Raises
    ------
    InputError
        If either side cannot be set up, or its config is refused.
    """
    commit = project.repository.commit(revision)
    with ExitStack() as stack:
        try:
            notice(f"Running the {(side := 'working tree')}.")
            new = stack.enter_context(project.at(None))
            new_run = new.run(jobs=jobs, must_import=False)
            thresholds.check_solvers(set(new_run.frame["solver"]))
            directory = output_directory(new_run.info.name)
            writer = stack.enter_context(hold_folder(directory, fresh=True))
            if writer.archive:
                notice(f"The earlier results are archived in {writer.archive}.")
            _copy_run(new_run.folder, directory)
            notice(f"Running the {(side := f'base commit {commit}')}.")
            base = stack.enter_context(project.at(commit))
            _run_base(base, jobs)
        except BrokenCommit as cause:
            raise InputError(f"The {side} cannot be run. {cause}") from None
        comparer = PairedComparer(base, stack.enter_context(WorkerPool()), budget_s, notice)
        comparison = comparer.compare(new, thresholds)
        _copy_run(new_run.folder, directory)
        return replace(comparison, new=open_run(directory))


def _run_base(base: Checkout, jobs: int) -> None:
    try:
        base.run(jobs=jobs, must_import=False)
    except BrokenCommit:
        # The working tree's config may name a solver or an option that the base lacks.
        if not base.restore_config():
            raise
        base.run(jobs=jobs, must_import=False)


def _copy_run(source: Path, destination: Path) -> None:
    with writing_to(destination):
        for path in source.glob("[!.]*"):
            shutil.copy(path, destination)
    write_reports(open_run(destination))
