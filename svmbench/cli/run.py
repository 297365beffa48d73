"""``svmbench run``: run or resume a sweep."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from svmbench._util.wording import notice
from svmbench.cli.commit_options import DEFAULT_BUDGET_S, Budget, Setup, handle_interrupts
from svmbench.cli.gate_options import GateOptions, OutputFormat
from svmbench.cli.options import INTERRUPTED, Scheduler, option
from svmbench.errors import InputError, UnavailableError

if TYPE_CHECKING:
    from svmbench.config import Config


def run(
    config: Annotated[
        Path, typer.Argument(metavar="CONFIG", help="The sweep's YAML file, or a run to do again.")
    ],
    out: Annotated[
        Path | None, option("DIR", "The run's folder.  [default: results/<name>]")
    ] = None,
    dry_run: Annotated[bool, option(None, "Print the plan, and run nothing.", "--dry-run")] = False,
    fresh: Annotated[
        bool, option(None, "Set the folder's results aside, and run everything.", "--fresh")
    ] = False,
    jobs: Annotated[int, option("N", "Problems to run at once, if the cores allow.", min=1)] = 1,
    scheduler: Scheduler = None,
    strict: Annotated[bool, option(None, "Exit 1 if any trial failed.", "--strict")] = False,
    against: Annotated[
        str | None,
        option("REV", "Time the working tree in pairs with this commit. Exit 1 on a regression."),
    ] = None,
    setup: Setup = None,
    budget: Budget = DEFAULT_BUDGET_S,
    baseline: Annotated[
        Path | None, option("RUN", "Run afresh, then exit 1 on a regression from this run.")
    ] = None,
    *,
    gate: GateOptions,
) -> None:
    """Run or resume a sweep, and write its reports.

    A trial that fails is a result, so the exit status is 0 unless you give --strict, --against or
    --baseline.
    """
    from svmbench.config import load_config
    from svmbench.report.plan import print_plan

    if not (baseline or against) and gate != GateOptions():
        raise InputError(
            "--threshold, --significance, --correctness-only and --format need --against or "
            "--baseline."
        )
    if against is None and (setup or budget != DEFAULT_BUDGET_S):
        raise InputError("--setup and --budget need --against.")
    if against is not None and (baseline or scheduler):
        raise InputError("--against times both sides here, so omit --baseline and --scheduler.")
    if against is not None and not dry_run:
        raise typer.Exit(_run_against(config, against, setup, budget, out, jobs, strict, gate))
    if baseline and scheduler:
        raise InputError(
            "--baseline times suspects again on this machine, so it cannot go with --scheduler. "
            "Run the sweep, then `svmbench compare`."
        )
    settings = load_config(config)
    if dry_run:
        print_plan(settings)
        _warn_of_missing_programs(settings)
        return

    from svmbench.api import folder_for, run_and_report
    from svmbench.gate.baseline import compare_with_retiming, open_baseline, retime_suspects
    from svmbench.gate.output import print_comparison
    from svmbench.report.terminal import print_summary
    from svmbench.report.verdict import failure_count

    folder = folder_for(settings.name, out)
    if baseline:
        base = open_baseline(baseline, folder)
        thresholds = gate.thresholds([*base.frame["solver"], *(s.label for s in settings.solvers)])
    try:
        stored = run_and_report(settings, folder, fresh or bool(baseline), jobs, scheduler)
    except KeyboardInterrupt:
        command = "the command without --fresh" if fresh else "the same command"
        notice(f"Interrupted. Finished trials are kept; {command} runs the rest.")
        raise typer.Exit(INTERRUPTED) from None
    if gate.format is OutputFormat.TEXT:
        print_summary(stored)
    status = 0
    if baseline:
        time_again = partial(retime_suspects, settings, folder)
        comparison = compare_with_retiming(base, stored, thresholds, time_again)
        status, stored = print_comparison(comparison, gate.format), comparison.new
    failed = failure_count(stored.frame)
    if failed and baseline:  # The comparison passes a trial that failed in the baseline too.
        notice(failed)
    raise typer.Exit(1 if strict and failed else status)


def _run_against(
    config: Path,
    revision: str,
    setup: str | None,
    budget_s: float,
    out: Path | None,
    jobs: int,
    strict: bool,
    gate: GateOptions,
) -> int:
    """Compare the working tree with a commit, print the result and return the exit status."""
    from svmbench.api import folder_for
    from svmbench.gate.output import print_comparison
    from svmbench.history.checkout import Project
    from svmbench.history.working_tree import compare_working_tree
    from svmbench.report.terminal import print_summary
    from svmbench.report.verdict import failure_count

    project, thresholds = Project(config, setup), gate.thresholds()
    with handle_interrupts("The temporary copies are gone."):
        comparison = compare_working_tree(
            project,
            revision,
            partial(folder_for, out=out),
            thresholds,
            budget_s=budget_s,
            jobs=jobs,
            notice=notice,
        )
    if gate.format is OutputFormat.TEXT:
        print_summary(comparison.new)
        print()
    status = print_comparison(comparison, gate.format)
    if failed := failure_count(comparison.new.frame):
        notice(failed)
    return 1 if strict and failed else status


def _warn_of_missing_programs(config: "Config") -> None:
    from svmbench.solvers.programs.command import Command
    from svmbench.solvers.registry import COMMAND

    for solver in config.solvers:
        if solver.name == COMMAND:
            try:
                Command(**solver.options).find()
            except UnavailableError as error:
                notice(f"{solver.label} is unavailable. {error}")
