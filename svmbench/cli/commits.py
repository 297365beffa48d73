"""``svmbench history`` and ``svmbench bisect``, which run a config at past commits."""

from pathlib import Path
from typing import Annotated

import typer

from svmbench._util.wording import notice
from svmbench.cli.commit_options import DEFAULT_BUDGET_S, Budget, Setup, handle_interrupts
from svmbench.cli.gate_options import ThresholdOptions
from svmbench.cli.options import AsJson, option
from svmbench.errors import InputError

ConfigFile = Annotated[
    Path, typer.Argument(metavar="CONFIG", help="The sweep's YAML file, in a git repository.")
]


def history(
    config: ConfigFile,
    commits: Annotated[str, option("START..END", "The commits to run, START included.")],
    out: Annotated[Path, option("DIR", "Where the runs and the trend page go.")] = Path(
        "results/history"
    ),
    setup: Setup = None,
    budget: Budget = DEFAULT_BUDGET_S,
    retry: Annotated[
        bool, option(None, "Try the commits that were skipped before again.", "--retry")
    ] = False,
    *,
    gate: ThresholdOptions,
) -> None:
    """Run a config at each commit of a range, and show the trend."""
    from svmbench.history.checkout import Project
    from svmbench.history.output import publish_trend
    from svmbench.history.recording import record_history

    start, dots, end = commits.partition("..")
    if not (start and dots) or end.startswith("."):
        raise InputError(f"--commits takes START..END, such as v1.0..HEAD, not {commits!r}.")
    project, thresholds = Project(config, setup), gate.thresholds()
    line = project.repository.between(start, end or "HEAD", first_parent=True)
    with handle_interrupts("Finished commits are kept; the same command runs the rest."):
        runs, skipped = record_history(project, line, out, retry, thresholds, budget, notice)
    publish_trend(runs, skipped, thresholds, out, project.repository.root)


def bisect(
    config: ConfigFile,
    good: Annotated[str, option("COMMIT", "A commit from before the regression.")],
    bad: Annotated[str, option("COMMIT", "A later commit that has it.")] = "HEAD",
    setup: Setup = None,
    budget: Budget = DEFAULT_BUDGET_S,
    as_json: AsJson = False,
    *,
    gate: ThresholdOptions,
) -> None:
    """Find the commit that made a solver slower or worse.

    Exits 1 if the bad commit is no worse than the good one.
    """
    from svmbench.history import bisection
    from svmbench.history.blame import bisection_document, bisection_text
    from svmbench.history.checkout import Project
    from svmbench.presentation.text import strict_json

    project, thresholds = Project(config, setup), gate.thresholds()
    commits = project.repository.between(good, bad)
    if len(commits) == 1:
        raise InputError(f"--good and --bad are the same commit, {commits[0]}.")
    with handle_interrupts("The temporary copies are gone."):
        found = bisection.bisect_project(project, commits, thresholds, budget, notice)
    print(strict_json(bisection_document(found)) if as_json else bisection_text(found))
    raise typer.Exit(0 if found.candidates else 1)
