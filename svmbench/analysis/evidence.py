"""How good the answers were, and why some trials gave none."""

import pandas as pd

from svmbench._util.wording import without_numbers
from svmbench.analysis.scores import Score
from svmbench.status import Status


def answer_quality(trials: pd.DataFrame) -> pd.DataFrame:
    """A row a solver: its worst ``gap``, and its agreement with the reference."""
    by_solver = trials.groupby("solver", sort=False)
    quality = by_solver.agg({"gap": "max", "sv_jaccard": "mean", "prediction_agreement": "min"})
    return quality.assign(sv_conflicts=by_solver["sv_conflicts"].sum(min_count=1))


def mean_score(trials: pd.DataFrame, score: Score) -> pd.Series:
    """By solver, over the problems that every solver with any such score has answered.

    A score depends far more on the problem than on the solver, so all must have the same ones.
    """
    values = score.of(trials)
    answering = trials.loc[values.notna(), "solver"].nunique()
    shared = values.groupby(trials["problem"]).transform("count") == answering
    return values.where(shared).groupby(trials["solver"]).mean()


def best_answers(frame: pd.DataFrame) -> pd.DataFrame:
    """Each problem's certified trial with the smallest gap, in the run's order."""
    certified = frame[frame["status"] == Status.CERTIFIED]
    return certified.sort_values("gap", kind="stable").drop_duplicates("problem").sort_index()


def failed_trials(frame: pd.DataFrame) -> pd.DataFrame:
    """The uncertified trials, but for those that have no answer or that their solver declined."""
    return frame[
        ~frame["status"].isin([Status.CERTIFIED, Status.NOT_SEPARABLE, Status.UNSUPPORTED])
    ]


def failure_causes(frame: pd.DataFrame) -> list[pd.DataFrame]:
    """The uncertified trials by cause, the commonest first, and the inseparable problems last.

    A cause is a status and a message without its numbers.
    """
    failed = frame[frame["status"] != Status.CERTIFIED]
    wording = failed["message"].map(without_numbers)
    causes = [rows for _, rows in failed.groupby(["status", wording], sort=False)]
    return sorted(
        causes, key=lambda rows: (rows["status"].iloc[0] == Status.NOT_SEPARABLE, -len(rows))
    )


def silent_failures(frame: pd.DataFrame) -> pd.DataFrame:
    """The uncertified answers whose solver reported no failure, the worst first."""
    denied = frame[
        frame["claimed_success"] & frame["status"].isin([Status.INACCURATE, Status.ERROR])
    ]
    return denied.sort_values("gap", ascending=False, kind="stable")
