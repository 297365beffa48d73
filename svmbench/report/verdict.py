"""Who won, in sentences. They are plain text: each format escapes them in its own way."""

import math
from collections.abc import Sequence

import pandas as pd

from svmbench.analysis.completeness import progress_of
from svmbench.analysis.evidence import failed_trials
from svmbench.analysis.ranking import NOT_ENTERED, Ranking, by_kind, shifted_geometric_mean, winners
from svmbench.presentation.text import (
    MISSING,
    all_problems,
    count_of,
    format_gap,
    format_interval,
    format_ratio,
    format_seconds,
    format_tolerance,
    listing,
)
from svmbench.solvers.registry import AUTOMATIC_SOLVER
from svmbench.status import Status
from svmbench.store import StoredRun

_MAX_USEFUL_TOLERANCE = 0.1


def conditions(ranking: Ranking) -> str:
    """As in "tolerance 1e-6, 1 thread"."""
    named = "default settings"
    if not isinstance(ranking.tolerance, str):
        named = f"tolerance {format_tolerance(ranking.tolerance)}"
    return f"{named}, {count_of(ranking.threads, 'thread')}"


def headline(ranking: Ranking) -> str:
    """The winner, its lead over the next solver, and how much it certified."""
    table, first = ranking.table, winners(ranking.table)
    if not table["certified"].any():
        return "No solver certified any problem."
    best = table.iloc[0]
    solved = all_problems(ranking.problems)
    if best["certified"] < ranking.problems:
        solved = f"{best['certified']:,.0f} of {ranking.problems:,} problems"
    if not first:
        return f"No solver wins: {best.name} certified the most, {solved}, but does not take all."
    if len(table) == 1:
        return f"{first[0]}, the only solver, certified {solved}."
    if len(first) > 1:
        sentence = f"{listing(first)} tie for first: each certified {solved}"
    else:
        sentence = f"{first[0]} wins: it certified {solved}"
    others = table.drop(first)
    if not (following := others.dropna(subset="rank")).empty:
        second = following.iloc[0]
        if second["certified"] < best["certified"]:
            return f"{sentence}. Next is {second.name}, which certified {second['certified']:,.0f}."
        if best["certified"] < ranking.problems:
            # The lead then depends on the charge for a failure, and is not a ratio of speeds.
            return f"{sentence}. Next is {second.name}, which certified as many."
        lead = format_ratio(second["relative"])
        interval = format_interval(second["relative_low"], second["relative_high"])
        return f"{sentence} and was {lead} as fast as the next solver, {second.name} ({interval})."
    alone = len(others) and not others["certified"].any()
    return sentence + ("; no other solver certified any." if alone else ".")


def qualifications(ranking: Ranking) -> list[str]:
    """The kernels and formulations for which the winner is not the one to pick."""
    first, found = winners(ranking.table), []
    for column, opening in (("kernel", "With the {} kernel"), ("formulation", "For {}")):
        for name, table in by_kind(ranking, column).items():
            if (best := winners(table)) and not set(first) & set(best):
                verb = "wins" if len(best) == 1 else "tie for first"
                found.append(f"{opening.format(name)}, {listing(best)} {verb}.")
    return found


def describe_plateaus(ranking: Ranking) -> list[str]:
    """Describe each solver whose only failures are answers that level off above the tolerance."""
    sentences = []
    for solver, trials in ranking.trials.groupby("solver", sort=False):
        failed = failed_trials(trials)
        if failed.empty or (failed["status"] != Status.INACCURATE).any():
            continue
        max_error = failed[["gap", "dual_infeasibility"]].max(axis=None)
        if 0 < max_error <= _MAX_USEFUL_TOLERANCE:
            gap = f"{'up to ' * (len(failed) > 1)}{format_gap(failed['gap'].max())}"
            time = format_seconds(shifted_geometric_mean(failed["time_s"]))
            tolerance = format_tolerance(10.0 ** math.ceil(math.log10(max_error)))
            sentences.append(
                f"{solver} levels off at a gap of {gap} on {count_of(len(failed), 'problem')}, "
                f"in {time}; tolerance {tolerance} would certify and rank it there."
            )
    return sentences


def no_ranking(frame: pd.DataFrame) -> str:
    """Why there is nothing to rank."""
    if frame.empty:
        return "No trial has finished yet."
    if (frame["status"] == Status.NOT_SEPARABLE).all():
        return "No problem is separable, so none has a hard margin. Use a finite C."
    if frame["status"].isin([Status.NOT_SEPARABLE, *NOT_ENTERED]).all():
        return "No solver could start on any problem."
    return "No problem has a result from every solver yet."


def failure_count(frame: pd.DataFrame) -> str:
    """As in "5 of 6 trials failed: 4 crashed, 1 timeout.", or "" if none did."""
    counts = failed_trials(frame)["status"].value_counts()
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return statuses and f"{counts.sum():,} of {count_of(len(frame), 'trial')} failed: {statuses}."


def clock(frame: pd.DataFrame) -> str:
    """What a reader must know about the times of programs, if there are any."""
    started = frame[~frame["status"].isin(NOT_ENTERED)]
    if not (programs := list(started.loc[started["clock"] == "process", "solver"].unique())):
        return ""
    return (
        f"The time of a program ({listing(programs, 8)}) is that of its whole process, which "
        "includes starting it and reading its file."
    )


def caveats(run: StoredRun, rankings: Sequence[Ranking]) -> list[str]:
    """What a reader must know before trusting the ranking."""
    frame, info = run.frame, run.info
    found = list(filter(None, [clock(frame)]))
    if progress := progress_of(run):
        waiting = max((ranking.unfinished for ranking in rankings), default=0)
        left_out = f" Not ranked until every solver has run: {count_of(waiting, 'problem')}."
        found.append(
            f"The run is unfinished, at {progress}; "
            f"run it again for the rest.{left_out if waiting else ''}"
        )
    for status, reason in (
        (Status.UNAVAILABLE, "not installed"),
        (Status.UNSUPPORTED, "suited to none of the problems"),
    ):
        absent = frame["status"].isin([status, Status.NOT_SEPARABLE]).groupby(frame["solver"]).all()
        named = frame.loc[frame["status"] == status, "solver"].unique()
        if names := [name for name in named if absent[name]]:
            found.append(f"Not ranked, because {reason}: {listing(names)}.")
    refused = frame["status"].isin(NOT_ENTERED)
    if rankings and (untaken := refused.groupby(frame["problem"]).all().sum()):
        found.append(f"Not ranked, because no solver takes them: {count_of(untaken, 'problem')}.")
    automatic = frame.loc[frame["solver_name"] == AUTOMATIC_SOLVER, "solver"].unique()
    if len(automatic) and frame["solver"].nunique() > 1:
        found.append(
            f"{automatic[0]} runs one of the native solvers, so expect it to match its pick."
        )
    if info.jobs > 1:
        found.append(f"{info.jobs} trials ran at a time, which can slow each of them.")
    if (machines := len(set(frame["machine"]) - {""})) > 1:
        found.append(f"The trials ran on {machines} machines: compare times within a problem only.")
    return found


def place(solver: str, table: pd.DataFrame) -> str:
    """How a solver fares in a table from `rank_solvers`."""
    own, first = table.loc[solver], winners(table)
    if solver in first:
        return "wins" if len(first) == 1 else "ties for first"
    if pd.isna(own["relative"]):
        return f"certified fewer than {table.index[0]}" if own["certified"] else MISSING
    return f"ranks {own['rank']:.0f}, at {format_ratio(own['relative'])} {first[0]}'s time"
