"""What `svmbench recommend` prints, as text and as JSON."""

from typing import Any

import pandas as pd

from svmbench._util.wording import MEGABYTE
from svmbench.analysis.scores import ACCURACY, R2, RMSE
from svmbench.presentation.tables import terminal_table
from svmbench.presentation.text import (
    format_bytes,
    format_seconds,
    listing,
    printable,
    section,
)
from svmbench.recommend.choice import Qualifier, Recommendation, Setup
from svmbench.recommend.code import estimator_code
from svmbench.recommend.extrapolation import Estimate
from svmbench.recommend.reasons import format_estimate, headline, nearest_limit, reason

_RUN_THE_PROGRAM = "It is a program, so run it as the config's command does."


def as_text(answer: Recommendation) -> str:
    """The pick, the evidence, and last the code, so that it can be copied to the end."""
    lists = {
        "By kind of problem:": [f"{kind}: {_pick(one)}" for kind, one in answer.kinds.items()],
        "Rejected:": [f"{solver}: {reason(answer, solver)}" for solver in answer.rejected],
        "Left out:": [f"{problem}: {why}" for problem, why in answer.left_out.items()],
    }
    parts = [printable(headline(answer)), _table(answer)]
    parts += [section(title, lines) for title, lines in lists.items() if lines]
    if setup := answer.setup:
        parts.append(printable(f"Install: {setup.install or 'nothing beyond svmbench'}"))
        if len(answer.problems) > 1:
            parts.append(printable(f"For {setup.problem}, {setup.why}:"))
        parts.append(_scores(setup))
        parts.append(estimator_code(setup, answer.needs.tolerance) or _RUN_THE_PROGRAM)
    return "\n\n".join(filter(None, parts))


def as_json(answer: Recommendation) -> dict[str, Any]:
    """The same as strict JSON values."""
    setup = answer.setup
    return {
        "solver": answer.solver,
        "summary": headline(answer),
        "tied": list(answer.tied),
        "untried": list(answer.untried),
        "rejected": {solver: reason(answer, solver) for solver in answer.rejected},
        "nearest_limit": answer.nearest.cause if answer.nearest else None,
        "tolerance": answer.needs.tolerance,
        "problems": list(answer.problems),
        "left_out": dict(answer.left_out),
        "ranking": [_qualifier_json(qualifier) for qualifier in answer.qualifiers],
        "kinds": {kind: as_json(one) for kind, one in answer.kinds.items()},
        "code": estimator_code(setup, answer.needs.tolerance) if setup else None,
        "scores": dict(setup.scores) if setup else None,
        "code_problem": setup.problem if setup else None,
        "install": setup.install if setup else None,
    }


def _scores(setup: Setup) -> str:
    found = [
        f"{part} {score.title} {score.format(setup.scores[column])}"
        for score in (ACCURACY, R2, RMSE)
        for part, column in (("training", score.train), ("test", score.test))
        if column in setup.scores
    ]
    return f"Its model has {listing(found)}." if found else ""


def _pick(answer: Recommendation) -> str:
    if answer.solver is None:
        return f"None qualifies. {nearest_limit(answer)}"
    tie = f", in a tie with {listing(answer.tied)}" if answer.tied else ""
    return f"{answer.solver}, at {format_estimate(answer.qualifiers[0].time, format_seconds)}{tie}."


def _table(answer: Recommendation) -> str:
    if not (qualifiers := answer.qualifiers):
        return ""
    time, memory = ("mean time", "most memory") if len(answer.problems) > 1 else ("time", "memory")
    columns = {
        "solver": [one.solver for one in qualifiers],
        time: [format_estimate(one.time, format_seconds) for one in qualifiers],
        memory: [format_estimate(one.memory, format_bytes) for one in qualifiers],
    }
    if any(sizes := [one.time.from_rows for one in qualifiers]):
        columns["≈ extrapolated from"] = [f"{rows:,} rows" if rows else "" for rows in sizes]
    return terminal_table(pd.DataFrame(columns), width=120)


def _qualifier_json(qualifier: Qualifier) -> dict[str, Any]:
    return {
        "solver": qualifier.solver,
        "extrapolated_from": qualifier.time.from_rows,
        **_figure_json("time_s", qualifier.time, 1),
        **_figure_json("peak_memory_mb", qualifier.memory, MEGABYTE),
    }


def _figure_json(name: str, figure: Estimate | None, unit: float) -> dict[str, Any]:
    bounds = [figure.low / unit, figure.high / unit] if figure and figure.from_rows else None
    return {name: figure.value / unit if figure else None, f"{name}_range": bounds}
