"""What every format says about a run, as plain text and tables of plain text."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from svmbench.analysis.evidence import (
    answer_quality,
    best_answers,
    failure_causes,
    mean_score,
    silent_failures,
)
from svmbench.analysis.ranking import (
    FAILURE_FACTOR,
    SHIFT_S,
    Ranking,
    by_kind,
    on_own_problems,
    rankings,
)
from svmbench.analysis.scores import ACCURACY, R2, RMSE, ROC_AUC, SCORES, tasks_of
from svmbench.formulation import Task
from svmbench.presentation.text import (
    MISSING,
    count_of,
    format_count,
    format_gap,
    format_interval,
    format_ratio,
    format_seconds,
    format_share,
    format_tolerance,
    listing,
)
from svmbench.report import verdict
from svmbench.solvers.registry import COMMAND
from svmbench.status import Status
from svmbench.store import StoredRun

RANKING_KEY = (
    "Solvers are ranked by the problems that they certified, and then by Time: the geometric mean "
    f"over the problems, shifted by {SHIFT_S * 1000:g} ms. An uncertified trial is charged "
    f"{FAILURE_FACTOR}× the time limit, and * marks a mean with such a charge. Two solvers "
    "share a rank (=) if the 95% confidence interval of their ratio contains 1."
)
SPECIALISTS_KEY = "Not ranked, because they take only some problems. On those:"
QUALITY_KEY = (
    "A score is the mean over the problems of its kind that all these solvers answered, on the "
    "test rows where there are any. SV agreement is the mean overlap (Jaccard) with the "
    "reference's support vectors: exact answers can differ, so it takes no part in the ranking."
)
KINDS_KEY = "Relative time for each kernel or formulation"
SCORES_KEY = "How well each problem's most accurate answer predicts. RMSE is in the label's unit."
SILENT_TITLE = "Not certified, with no warning from the solver"
SILENT_KEY = (
    "The solver reported success, or just returned an answer, but the answer did not certify."
)
METHOD = (
    "Every answer is checked by a certificate that trusts no solver. From α alone it bounds the "
    "optimum from both sides, and a trial is certified when the relative gap between the bounds "
    "and the infeasibility of α are within the tolerance (1e-3 at default settings).",
    "A primal solver gives a hyperplane, which is certified against the best dual bound found. It "
    "has no α, so it has no support vectors or residuals.",
    "Solvers are compared at equal accuracy. Each back end's own tolerances are tightened or "
    "loosened step by step, and the time is that of the loosest setting that still certifies.",
    "The clock runs from arrays in memory to α, with the kernel matrix and every conversion, and "
    "without imports, compilation or certification. A time is the median of interleaved repeats, "
    "less the time for which other processes kept the solver off the processor.",
    "A hard margin on overlapping classes has no answer, and counts against no solver. A solver "
    "that does not take every problem is listed apart, and compared on those that it takes.",
    "The reference for agreement is the answer with the smallest certified gap, whoever found it.",
)
_MOST_NAMED = 6
# shlex would also quote a placeholder, and the marks that stand for a secret or a folder.
_PLAIN_WORD = re.compile(r"[\w@%+=:,./{}*…-]+")


class Standing:
    """One ranking in words.

    ``specialists`` has the solvers that do not take every problem, and ``table`` the others.
    ``kinds`` has a column for each kernel and each formulation, where the run has several.
    """

    def __init__(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.conditions = verdict.conditions(ranking)
        self.headline = verdict.headline(ranking)
        self.qualifications = [
            *verdict.qualifications(ranking),
            *verdict.describe_plateaus(ranking),
        ]
        self.table = _ranking_table(ranking)
        self.specialists = _specialist_table(ranking)
        self.kinds = _kind_table(ranking)


class Summary:
    """A run in words. ``headline`` is that of the first standing, or says why there is none."""

    def __init__(self, run: StoredRun) -> None:
        ranked = rankings(run)
        self.run = run
        self.scope = _scope(run.frame)
        self.standings = [Standing(ranking) for ranking in ranked]
        self.has_ranking = any(ranking.table["certified"].any() for ranking in ranked)
        self.headline = self.standings[0].headline if ranked else verdict.no_ranking(run.frame)
        self.qualifications = self.standings[0].qualifications if ranked else []
        self.caveats = verdict.caveats(run, ranked)
        self.clock = verdict.clock(run.frame)
        self.failures = _failure_table(run.frame)
        self.silent_failures = _silent_failure_table(run.frame)
        self.scores = _score_table(run.frame)
        self.agreement = _agreement_table(run.frame)
        self.provenance = _provenance(run)
        self.solvers = _solver_table(run.frame)


def _provenance(run: StoredRun) -> dict[str, str]:
    """When, where and with what the run was made."""
    info = run.info
    limits = run.frame["time_limit_s"].dropna().unique()
    facts = {
        "Started": info.created,
        "Commit": info.commit,
        "Trials at a time": info.jobs,
        "Time limit": listing([format_seconds(limit) for limit in limits]),
        "Machine": ", ".join(f"{key} {value}" for key, value in info.machine.items()),
        "Versions": ", ".join(f"{key} {value}" for key, value in info.versions.items()),
    }
    return {name: str(fact) for name, fact in facts.items() if fact}


def _solver_table(frame: pd.DataFrame) -> pd.DataFrame:
    """What each label stands for."""
    headings = {
        "solver": "Solver",
        "solver_name": "Runs",
        "solver_version": "Version",
        "licence": "Licence",
        "solver_options": "Options",
    }
    first = frame.drop_duplicates("solver")
    solvers = first[list(headings)].rename(columns=headings)
    solvers["Runs"] = solvers["Runs"].where(solvers["Runs"] != solvers["Solver"], "")
    solvers["Options"] = list(map(_options_text, first["solver_name"], first["solver_options"]))
    return _without_empty_columns(solvers.replace("", MISSING))


def _options_text(solver: str, stored: str) -> str:
    """A program's command as a shell would show it, and other options as name=value."""
    options, command = json.loads(stored or "{}"), ""
    if solver == COMMAND:
        options.pop("folder", None)  # the config's, which the user did not set
        words = options.pop("command", ())
        command = " ".join(w if _PLAIN_WORD.fullmatch(w) else shlex.quote(w) for w in words)
    settings = ", ".join(f"{name}={_option_text(value)}" for name, value in options.items())
    return f"{command} ({settings})" if command and settings else command or settings


def _option_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_option_text, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_option_text(one)}' for key, one in value.items())}}}"
    return value if isinstance(value, str) else json.dumps(value)


def _without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table != MISSING).any() | (table.columns == "Solver")]


def _scope(frame: pd.DataFrame) -> str:
    certified = int((frame["status"] == Status.CERTIFIED).sum())
    sizes = ", ".join(count_of(frame[noun].nunique(), noun) for noun in ("solver", "problem"))
    if inseparable := frame.loc[frame["status"] == Status.NOT_SEPARABLE, "problem"].nunique():
        sizes += f" ({inseparable:,} not separable)"
    return f"{sizes}, {certified:,} of {count_of(len(frame), 'trial')} certified"


def _ranking_table(ranking: Ranking) -> pd.DataFrame:
    table = ranking.table[ranking.table["unsupported"] == 0]
    trials = ranking.trials[ranking.trials["solver"].isin(table.index)]
    table = table.join(answer_quality(trials))
    columns = {
        "Rank": _rank_labels(table["rank"]),
        **_time_columns(table),
        "Relative": _marked(table, "relative", format_ratio),
        "95% interval": table["relative_low"].combine(table["relative_high"], format_interval),
        "Worst gap": table["gap"].map(format_gap),
        **_mean_scores(trials, table.index),
        "SV agreement": table["sv_jaccard"].map(format_share),
    }
    return _without_empty_columns(pd.DataFrame(columns))


def _mean_scores(trials: pd.DataFrame, solvers: pd.Index) -> dict[str, pd.Series]:
    """One score for each task, so that no mean mixes them."""
    shown = {
        "Accuracy": (Task.CLASSIFICATION, ACCURACY),
        "R²": (Task.REGRESSION, R2),
        "Novelty AUC": (Task.NOVELTY, ROC_AUC),
    }
    if trials["dataset"].nunique() == 1:  # and so one unit
        shown["RMSE"] = Task.REGRESSION, RMSE
    tasks = tasks_of(trials)
    return {
        heading: mean_score(trials[tasks == task], score).reindex(solvers).map(score.format)
        for heading, (task, score) in shown.items()
    }


def _score_table(frame: pd.DataFrame) -> pd.DataFrame:
    best = best_answers(frame)
    best = best[pd.concat([score.of(best) for score in SCORES], axis=1).notna().any(axis=1)]
    tested = best[[score.test for score in SCORES]].notna().any(axis=1)
    columns = {"Problem": best["problem"], "Rows": tested.map({True: "test", False: "training"})}
    for score in SCORES:
        values = best[score.test].where(tested, best[score.train])
        columns[score.title[0].upper() + score.title[1:]] = values.map(score.format)
    return _without_empty_columns(pd.DataFrame(columns))


def _agreement_table(frame: pd.DataFrame) -> pd.DataFrame:
    quality = answer_quality(frame).dropna(subset=["sv_jaccard", "prediction_agreement"], how="all")
    return pd.DataFrame(
        {
            "Solver": quality.index,
            "Support vectors, mean": quality["sv_jaccard"].map(format_share),
            "Conflicts, in all": quality["sv_conflicts"].map(format_count),
            "Predictions, at worst": quality["prediction_agreement"].map(format_share),
        }
    )


def _specialist_table(ranking: Ranking) -> pd.DataFrame:
    solvers = ranking.table.index[ranking.table["unsupported"] > 0]
    tables = {solver: on_own_problems(ranking, solver) for solver in solvers}
    own = pd.DataFrame([tables[s].loc[s] for s in solvers], columns=ranking.table.columns)
    places = [verdict.place(solver, table) for solver, table in tables.items()]
    return pd.DataFrame({**_time_columns(own), "Place": places})


def _kind_table(ranking: Ranking) -> pd.DataFrame:
    columns = {}
    for kind, table in (by_kind(ranking, "kernel") | by_kind(ranking, "formulation")).items():
        behind = table["relative"].isna() & (table["certified"] > 0)
        relative = _marked(table, "relative", format_ratio)
        columns[kind] = relative.mask(behind, _certified(table) + " certified")
    table = _without_empty_columns(pd.DataFrame(columns, index=ranking.table.index))
    return table if table.empty else table.rename_axis("Solver").reset_index()


def _time_columns(table: pd.DataFrame) -> dict[str, Any]:
    time = _marked(table, "time_s", format_seconds)
    return {"Solver": table.index, "Certified": _certified(table), "Time": time}


def _certified(table: pd.DataFrame) -> pd.Series:
    counts = [f"{row.certified:,.0f}/{row.problems:,.0f}" for row in table.itertuples()]
    return pd.Series(counts, table.index, dtype=object)


def _rank_labels(ranks: pd.Series) -> list[str]:
    tied = ranks.duplicated(keep=False)
    return [MISSING if pd.isna(r) else f"{r:.0f}{'=' * int(tied[s])}" for s, r in ranks.items()]


def _marked(table: pd.DataFrame, column: str, written: Callable[[float], str]) -> pd.Series:
    """A mean that is partly a charge gets a mark, and one that is only a charge is not shown."""
    figures = table[column].where(table["certified"] > 0)
    charged = figures.notna() & (table["certified"] < table["problems"])
    marks = charged.map({True: "*", False: " " if charged.any() else ""})
    return figures.map(written).astype(object) + marks.astype(object)


def _failure_table(frame: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for trials in failure_causes(frame):
        status, counts = trials["status"].iloc[0], Counter(trials["solver"])
        solvers = [f"{s} ({n:,})" if len(counts) > 1 else s for s, n in counts.items()]
        no_fault = status == Status.NOT_SEPARABLE
        problems = list(trials["problem"].unique())
        if (hidden := len(problems) - _MOST_NAMED) > 1:
            problems[_MOST_NAMED:] = [f"and {hidden:,} more"]
        named = "any solver" if no_fault else listing(solvers, 8)
        first = trials.iloc[0]
        alike = (trials["message"] == first["message"]).all()
        cause = first["message"] if alike else f"For example, {first['solver']}: {first['message']}"
        # A problem's name has commas of its own.
        rows.append((status, len(trials), named, "; ".join(problems), cause))
    return pd.DataFrame(rows, columns=["Status", "Trials", "Solvers", "Problems", "Cause"])


def _silent_failure_table(frame: pd.DataFrame) -> pd.DataFrame:
    denied = silent_failures(frame)
    return pd.DataFrame(
        {
            "Solver": denied["solver"],
            "Problem": denied["problem"],
            "It said": denied["solver_status"].replace("", None).fillna("nothing"),
            "Tolerance": denied["tolerance"].map(format_tolerance),
            "Gap": denied["gap"].map(format_gap),
            "Infeasibility of α": denied["dual_infeasibility"].map(format_gap),
        }
    )
