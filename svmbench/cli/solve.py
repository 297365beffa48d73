"""``svmbench solve``: solve one problem and explain the answer."""

from pathlib import Path
from typing import Annotated

import typer

from svmbench.cli.options import AsJson, Data, Tolerance, option
from svmbench.cli.outputs import check_outputs, report_file
from svmbench.cli.problem_options import ProblemOptions, read_flag
from svmbench.status import Status


def solve(
    data: Data,
    options: ProblemOptions,
    solver: Annotated[
        str | None,
        option(
            "NAME",
            "A name from 'svmbench solvers', file.py:name or package.module:name. "
            "By default, one that suits the problem.",
        ),
    ] = None,
    tolerance: Tolerance = 1e-6,
    plot: Annotated[
        Path | None, option("FILE", "Draw the model to a .png, .svg, .pdf or .html.")
    ] = None,
    save: Annotated[Path | None, option("FILE", "Save the model, for predict and export.")] = None,
    as_json: AsJson = False,
) -> None:
    """Solve one problem on all of DATA and explain the answer. Exits 1 if it is not certified."""
    from svmbench.explain.record import solution_json
    from svmbench.explain.solved import solve_problem
    from svmbench.solvers.certified import checked_tolerance

    tolerance = read_flag("--tolerance", checked_tolerance, tolerance)
    problem = options.problem(data)
    check_outputs(problem, save, plot)
    solved = solve_problem(options.suited(problem), solver, tolerance)
    certified = solved.attempt.status is Status.CERTIFIED
    # Before any printing, which a closed pipe can end.
    if save and certified and solved.certificate:
        from svmbench.models import save_trained

        save_trained(save, solved.certificate, problem.dataset, solved.split)
    if as_json:
        print(solution_json(solved), flush=True)
    else:
        from svmbench.explain.text import solution_text

        print(solution_text(solved), flush=True)
    if save:
        report_file(save, None if certified else "The answer is not certified")
    if plot:
        from svmbench.explain.plot import solution_chart
        from svmbench.presentation.export import save_chart

        if chart := solution_chart(solved):
            save_chart(chart, plot)
        report_file(plot, None if chart else "There is no model to draw")
    if not certified:
        raise typer.Exit(2 if solved.attempt.status is Status.OUT_OF_MEMORY else 1)
