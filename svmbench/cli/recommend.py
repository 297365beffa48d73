"""``svmbench recommend``: pick the solver to deploy, from a saved run or by racing on data."""

import time
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer

from svmbench.cli.options import AsJson, option
from svmbench.cli.outputs import check_outputs, report_file
from svmbench.cli.problem_options import ProblemOptions, read_flag
from svmbench.errors import InputError

_MOST_SAMPLES = 10**12
_ONLY_FOR_DATA = ("budget", "threads", *(field.name for field in fields(ProblemOptions)))


def recommend(
    context: typer.Context,
    run_or_data: Annotated[
        str,
        typer.Argument(
            metavar="RUN_OR_DATA", help="A run's folder; or a file, a URL or a built-in name."
        ),
    ],
    tolerance: Annotated[
        float | None,
        option("T", "The relative gap to certify. Default: 1e-6, or a run's tightest."),
    ] = None,
    samples: Annotated[
        int | None, option("N", "Choose for this many rows.", min=2, max=_MOST_SAMPLES)
    ] = None,
    time_limit: Annotated[str | None, option("S", "The longest that a solve may take.")] = None,
    memory_limit: Annotated[
        str | None, option("SIZE", "The most memory that a solve may add, such as 4GB.")
    ] = None,
    licence: Annotated[str, option("KIND", "any or permissive.", "--licence", "--license")] = "any",
    solver: Annotated[
        list[str] | None, option("NAME", "Consider only this solver; repeat for several.")
    ] = None,
    exclude: Annotated[
        list[str] | None, option("NAME", "Leave this solver out; repeat for several.")
    ] = None,
    budget: Annotated[str, option("S", "With data: the most seconds that all this takes.")] = "30",
    threads: Annotated[
        int | None, option("N", "With data: threads for each solver. Default: all cores.", min=1)
    ] = None,
    *,
    options: ProblemOptions,
    save: Annotated[Path | None, option("FILE", "Save the winner's model, for predict.")] = None,
    as_json: AsJson = False,
) -> None:
    """Pick the fastest solver that certifies within your limits. Exits 1 with no pick."""
    started = time.monotonic()
    from svmbench.config import parse_duration, parse_size, values
    from svmbench.presentation.text import strict_json
    from svmbench.recommend import fitted, from_data, from_run, output
    from svmbench.recommend.requirements import Candidates, Requirements
    from svmbench.solvers.certified import checked_tolerance

    kind = read_flag("--licence", values.choice, licence, ("any", "permissive"), "kind")
    needs = Requirements(
        read_flag("--tolerance", checked_tolerance, tolerance),
        read_flag("--time-limit", parse_duration, time_limit),
        read_flag("--memory-limit", parse_size, memory_limit),
        permissive=kind == "permissive",
    )
    candidates = Candidates(solver or (), exclude or ())
    if Path(run_or_data).is_dir():
        _refuse_data_options(context)
        run = from_run.open_for_choice(Path(run_or_data), needs)
        answer = from_run.recommend(run, needs, samples, candidates)
        if save and answer.solver and not answer.setup:
            raise InputError(
                "--save: This run timed whole grids, so it has no one model. "
                "Use 'svmbench tune --save'."
            )
        if save and answer.setup:
            fitted.save_from_run(save, Path(run_or_data), answer.setup, answer.needs)
    else:
        allowed = from_data.Budget(read_flag("--budget", parse_duration, budget), started, threads)
        problem = options.problem(run_or_data)
        check_outputs(problem, save)
        solvers = from_data.create_solvers(candidates)
        problem = options.suited(problem)
        missing = from_data.find_missing_solvers(candidates)
        typed = {"data": run_or_data, "test": options.test or ""}
        answer = from_data.recommend_for_data(
            problem,
            solvers,
            needs,
            allowed,
            samples=samples,
            typed=typed,
            save=save,
            missing=missing,
        )
    print(strict_json(output.as_json(answer)) if as_json else output.as_text(answer), flush=True)
    if save:
        report_file(save, None if answer.solver else "No solver is picked")
    if answer.solver is None:
        raise typer.Exit(1)


def _refuse_data_options(context: typer.Context) -> None:
    for parameter in context.command.params:
        origin = context.get_parameter_source(str(parameter.name))
        if parameter.name in _ONLY_FOR_DATA and origin and origin.name == "COMMANDLINE":
            raise InputError(
                f"{parameter.opts[0]} is for data, but this is a run, whose config settled it. "
                "Leave it out, or pass the data file."
            )
