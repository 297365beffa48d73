"""``svmbench tune``: search a grid of settings by cross-validation."""

# `GridOptions` turns fields of one value into lists.
# mypy: disable-error-code="assignment"

import shlex
import sys
import warnings
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from svmbench._util.redaction import redact
from svmbench._util.wording import notice, value_text
from svmbench.cli.options import INTERRUPTED, AsJson, Data, Scheduler, option
from svmbench.cli.outputs import check_outputs, report_file
from svmbench.cli.problem_options import ProblemOptions, read_flag
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.config.problem import Problem

_AXES = ("kernel", "gamma", "degree", "C", "nu", "epsilon")
_SEVERAL = "Repeat for several."


@dataclass(frozen=True)
class GridOptions(ProblemOptions):
    """The options of one problem, where those that a grid varies may be repeated."""

    scale: Annotated[
        str | None,
        option("S", "none, standard, minmax, maxabs or global. Default: standard if it is needed."),
    ] = None
    kernel: Annotated[
        list[str] | None, option("K", f"linear, rbf, poly or precomputed. {_SEVERAL} Default: rbf.")
    ] = None
    gamma: Annotated[
        list[str] | None, option("G", f"For rbf and poly: scale, auto or a number. {_SEVERAL}")
    ] = None
    degree: Annotated[list[int] | None, option("D", f"For poly. {_SEVERAL}")] = None
    C: Annotated[list[float] | None, option("VALUE", f"The penalty. {_SEVERAL}", "-C", "--C")] = (
        None
    )
    nu: Annotated[list[float] | None, option("SHARE", f"For nu_svc and nu_svr. {_SEVERAL}")] = None
    epsilon: Annotated[
        list[float] | None, option("ERROR", f"For epsilon_svr: what costs nothing. {_SEVERAL}")
    ] = None

    def at(self, setting: dict[str, Any]) -> ProblemOptions:
        """The options of one point of the grid."""
        shared = {k: v for k, v in asdict(self).items() if k not in _AXES and v is not None}
        return ProblemOptions(**shared | setting)

    def read(self, data: str) -> tuple["Problem", dict[str, list[Any]]]:
        """The problem, and the values given for each axis, each checked as `solve` would."""
        given: dict[str, list[Any]] = {}
        for kernel in self.kernel or ["rbf"]:
            problem = self.at({"kernel": kernel}).problem(data)
            given.setdefault("kernel", []).append(problem.kernel.name)
        if "precomputed" in given["kernel"] and len(set(given["kernel"])) > 1:
            raise InputError("--kernel: precomputed cannot be compared with another kernel.")
        for name in _AXES[1:]:
            for value in getattr(self, name) or ():
                one = self.at({"kernel": problem.kernel.name, name: value}).problem(data)
                read = vars(one.kernel) | vars(one.formulation)
                given.setdefault(name, []).append(read[name])
        return problem, given

    def recommend_command(self, data: str, setting: dict[str, Any]) -> str:
        words, defaults = ["svmbench", "recommend", data], ProblemOptions()
        for name, value in asdict(self.at(setting)).items():
            chosen = name in setting and name in _AXES
            if name != "test" and (chosen or value != getattr(defaults, name)):
                flag = "-C" if name == "C" else f"--{name.replace('_', '-')}"
                for each in value if isinstance(value, list) else [value]:
                    words += [flag, value_text(each)]
        return shlex.join(redact(word) if "://" in word else word for word in words)


def tune(
    data: Data,
    options: GridOptions,
    folds: Annotated[int, option("N", "Folds, stratified for classes.", min=2)] = 5,
    metric: Annotated[
        str | None, option("NAME", "A scikit-learn scorer's name. Default: accuracy or r2.")
    ] = None,
    seed: Annotated[int, option("N", "Shuffles the folds.", min=0, max=2**32 - 1)] = 0,
    solver: Annotated[str, option("NAME", "A name from 'svmbench solvers'.")] = "auto",
    tolerance: Annotated[float, option("T", "The relative gap that each fit reaches.")] = 1e-4,
    jobs: Annotated[int | None, option("N", "Threads. Default: all cores.", min=1)] = None,
    scheduler: Scheduler = None,
    plot: Annotated[Path | None, option("FILE", "Draw the grid to a .png, .svg or .html.")] = None,
    save: Annotated[Path | None, option("FILE", "Save the refitted model.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find the best settings for DATA by cross-validation. Exits 1 if no setting has a score."""
    from svmbench._util.threads import thread_count
    from svmbench.models import save_trained
    from svmbench.solvers.certified import checked_tolerance
    from svmbench.solvers.registry import create_solver
    from svmbench.tuning import output
    from svmbench.tuning.cluster import cluster_runner
    from svmbench.tuning.grids import make_grid
    from svmbench.tuning.progress import shown_progress
    from svmbench.tuning.search import Search
    from svmbench.tuning.tasks import run_on_threads

    tolerance = read_flag("--tolerance", checked_tolerance, tolerance)
    create_solver(solver)
    problem, given = options.read(data)
    check_outputs(problem, save, plot)
    # A C or γ of the user's own was chosen for the features as they are.
    free_to_scale = options.scale is None and not {"C", "gamma"} & given.keys()
    if free_to_scale and problem.dataset.needs_scaling:
        notice("The features' ranges differ widely, so they are standardised. See --scale.")
        problem, given = (options := replace(options, scale="standard")).read(data)
    print(problem.dataset.description, file=sys.stderr)
    search = Search(problem, metric, folds, seed, solver=solver, tol=tolerance, n_jobs=jobs)
    for warning in search.notices:
        notice(f"Warning: {warning}")
    grid, finished = make_grid(problem, search.split, given), True
    local = nullcontext(partial(run_on_threads, threads=thread_count(jobs)))
    place = cluster_runner(scheduler, notice) if scheduler else local
    proof, test_score = None, None
    with warnings.catch_warnings(action="ignore"):  # the search counts what went wrong instead
        try:
            with place as runner, shown_progress() as progress:
                search.run(grid, runner, progress)
            if search.best and (save or search.split.y_test is not None):
                proof, test_score = search.refit(search.best.setting)
        except KeyboardInterrupt:
            finished = False
            notice("Interrupted.")
    for warning in output.search_warnings(search):
        notice(f"Warning: {warning}")
    if not (best := search.best):
        notice("No setting has a score on every fold.")
        raise typer.Exit(1 if finished else INTERRUPTED)
    describe = output.search_json if as_json else output.search_text
    command = options.recommend_command(data, best.setting)
    print(describe(search, test_score, command, finished), flush=True)
    if not finished:
        raise typer.Exit(INTERRUPTED)
    if proof and not proof.holds(tolerance):
        notice(f"Warning: The refitted model stopped short, at a gap of {proof.gap:.1e}.")
    if save and proof:
        save_trained(save, proof, problem.dataset, search.split)
        report_file(save)
    if plot:
        from svmbench.presentation.export import save_chart
        from svmbench.tuning.heat_map import heat_map

        save_chart(heat_map(search), plot)
        report_file(plot)
