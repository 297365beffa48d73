"""The solver to deploy, from the data alone: a race on growing samples within a budget."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from pathlib import Path

from svmbench._util.redaction import redact
from svmbench._util.threads import usable_cores
from svmbench._util.wording import notice
from svmbench.config.problem import Problem
from svmbench.config.settings import DEFAULT_TOLERANCE
from svmbench.datasets import is_url
from svmbench.datasets.schemas import Roles
from svmbench.datasets.targets import Classes
from svmbench.errors import InputError, NotSeparableError
from svmbench.formulation import Family, is_separable
from svmbench.formulation.certificate.primal import Hyperplane
from svmbench.models import save_trained
from svmbench.recommend.choice import Recommendation, Setup, choose
from svmbench.recommend.code import reading_of
from svmbench.recommend.fitted import scores_of, solve_whole
from svmbench.recommend.race import Race
from svmbench.recommend.requirements import Candidates, Requirements
from svmbench.recommend.samples import Budget, SampleRunner
from svmbench.runner.processes.pool import WorkerPool
from svmbench.solvers import registry
from svmbench.solvers.certified import Prover
from svmbench.solvers.interface import Solver
from svmbench.solvers.reference import SolverRef

_SMALLEST_SAMPLE = 100
"""On fewer rows a time is mostly overhead."""
_FEWEST_ROWS_A_CLASS = 4


def create_solvers(candidates: Candidates) -> dict[str, Solver]:
    """By default all that are installed, but for the one that only runs one of the others."""
    plug_ins = [name for name in candidates.only if ":" in name or name.endswith(".py")]
    names = candidates.among([*registry.solver_names(), *plug_ins])
    if not candidates.only:
        skipped = *find_missing_solvers(candidates), registry.AUTOMATIC_SOLVER
        names = [name for name in names if name not in skipped]
    with redirect_stdout(sys.stderr):  # a plug-in may print as it loads
        return {name: registry.create_solver(name) for name in names}


def find_missing_solvers(candidates: Candidates) -> list[str]:
    """Return the default candidates whose back ends are not installed."""
    names = () if candidates.only else candidates.among(registry.solver_names())
    with redirect_stdout(sys.stderr):  # a plug-in may print as it loads
        return [name for name in names if not registry.is_installed(registry.solver_class(name))]


def recommend_for_data(
    problem: Problem,
    solvers: Mapping[str, Solver],
    needs: Requirements,
    budget: Budget,
    *,
    samples: int | None = None,
    largest: int | None = None,
    typed: Mapping[str, str] | None = None,
    save: Path | None = None,
    missing: Sequence[str] = (),
) -> Recommendation:
    """Race ``solvers`` for the fastest at ``samples`` rows, by default all of them.

    No sample has more than ``largest`` rows. ``typed`` has the ``data`` and the ``test`` file as
    the user gave them, for the code. The winner's model of all the rows is written to ``save``.
    ``missing`` names the solvers to report as not installed, once the data has loaded.
    """
    if budget.threads and budget.threads > usable_cores():
        raise InputError(f"--threads: Give at most {usable_cores()}, the number of cores here.")
    print(problem.dataset.description, file=sys.stderr)
    if missing:
        notice(f"Not installed, so not raced: {', '.join(missing)}. See 'svmbench solvers'.")
    tolerance = needs.tolerance or DEFAULT_TOLERANCE
    needs = replace(needs, tolerance=tolerance)
    available = problem.dataset.training_rows
    target = samples or available
    sizes = sample_sizes(
        min(target, available, largest or available), target, problem.dataset.least_rows
    )
    name = f"{problem.dataset.name} at {target:,} rows"
    whole = cache(problem.dataset.split)
    pose = cache(
        lambda rows: problem.pose(whole() if rows == available else problem.dataset.split(rows))
    )
    full = pose(sizes[-1])
    sizes = tuple(rows for rows in sizes if _can_pose(pose, rows))
    # A sample can be separable when the whole is not, and the race may never reach the whole.
    if full.hard_margin and is_separable(full, budget.seconds / 5) is False:
        return replace(choose([], needs), left_out={name: str(NotSeparableError())})
    notice(f"Racing for up to {budget.seconds:g} s, and longer if solvers must compile.")
    with WorkerPool() as pool:
        runner = SampleRunner(pool, pose, sizes, solvers, needs, budget)
        race = Race(runner, target, needs)
        entries = race.run(name)
    if refuted := race.no_margin:
        return replace(choose([], needs), left_out={name: refuted.message})
    labels = _public_labels(list(solvers))
    answer = choose(
        (replace(one, solver=labels[one.solver], message=redact(one.message)) for one in entries),
        needs,
    )
    if answer.solver is None:
        return answer
    winner = next(name for name, label in labels.items() if label == answer.solver)
    setup = setup_for(
        problem, name, solvers[winner], SolverRef(winner), runner.threads, typed or {}
    )
    found = runner.latest(winner)
    setup = replace(setup, primal=isinstance(found.alpha, Hyperplane), setting=found.setting)
    if found.rows == available:
        proof = Prover(pose(available), runner.threads).certify(found.alpha, tolerance)
    elif save:
        proof = solve_whole(pose(available), solvers[winner], tolerance, runner.threads)
    else:
        return replace(answer, setup=setup)
    if save:
        save_trained(save, proof, problem.dataset, whole())
    return replace(answer, setup=replace(setup, scores=scores_of(proof, whole())))


def setup_for(
    problem: Problem,
    name: str,
    solver: Solver,
    reference: SolverRef,
    threads: int,
    typed: Mapping[str, str],
) -> Setup:
    """``typed`` is as in `recommend_for_data`."""
    dataset, reading = problem.dataset, reading_of(vars(problem.dataset.source))
    for key in {"data", "test"} & reading.keys():
        written = typed.get(key, reading[key])
        shown = redact(written)
        # The code has to run, so a file that is elsewhere keeps the path that was typed.
        reading[key] = shown if is_url(written) or not shown.startswith("…") else written
    return Setup(
        problem=name,
        kernel=problem.kernel,
        formulation=problem.formulation,
        class_weight=problem.class_weight,
        reading=reading,
        scale=problem.source.scale,
        raw=isinstance(dataset.examples.schema, Roles) or bool(dataset.examples.count_gaps().any()),
        solver=reference,
        threads=threads,
        install=registry.install_command(type(solver)),
        classes=dataset.target.groups if isinstance(dataset.target, Classes) else (),
        weighted=dataset.examples.weights is not None,
    )


def _can_pose(pose: Callable[[int], Family], rows: int) -> bool:
    """A small sample can have a constant target, or too little of a class for ν."""
    try:
        pose(rows)
    except InputError:
        return False
    return True


def _public_labels(names: list[str]) -> dict[str, str]:
    """Each name without its folders, and numbered where that would make two alike."""
    shown = redact(names)
    return {
        name: label if shown.count(label) == 1 else f"{label} ({shown[: at + 1].count(label)})"
        for at, (name, label) in enumerate(zip(names, shown, strict=True))
    }


def sample_sizes(largest: int, target: int, classes: int = 2) -> tuple[int, ...]:
    """Sizes that double up to ``largest``: at least three, if ``target`` lies beyond it."""
    sizes = [largest]
    while (half := sizes[-1] // 2) >= _FEWEST_ROWS_A_CLASS * classes and (
        half >= _SMALLEST_SAMPLE or (target > largest and len(sizes) < 3)
    ):
        sizes.append(half)
    return tuple(reversed(sizes))
