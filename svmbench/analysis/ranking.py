"""Which solver certifies the most problems, and is fastest at the same certified accuracy.

A case is one problem at one tolerance and thread count. Solvers are compared on the same cases,
by a mean of their own times, so adding or removing one solver never reorders the others.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svmbench.analysis.completeness import planned_solvers
from svmbench.analysis.noise import compute_interval, is_tie, trial_errors
from svmbench.status import Status
from svmbench.store import StoredRun

SHIFT_S = 1e-3
"""Added to every time in a mean, so that microseconds on tiny problems do not decide it."""

FAILURE_FACTOR = 2
"""A failure costs this many time limits, so that it always costs more than a slow success."""

NOT_ENTERED = (Status.UNAVAILABLE, Status.UNSUPPORTED)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The solvers in order, at one tolerance and thread count.

    Attributes
    ----------
    tolerance : float or "default"
    threads : int
    trials : DataFrame
        The rows compared, with ``certified``, ``charged_s``, ``ratio`` (to the best certified
        time on the problem, NaN for a failure) and ``noise`` (the time's relative error).
    table : DataFrame
        The result of `rank_solvers`.
    unfinished : int
        The problems left out because some solver has no row for them yet.
    """

    tolerance: float | str
    threads: int
    trials: pd.DataFrame
    table: pd.DataFrame
    unfinished: int

    @property
    def problems(self) -> int:
        return int(self.trials["problem"].nunique())


def shifted_geometric_mean(times: ArrayLike) -> float:
    """exp(mean(log(t + shift))) − shift."""
    return float(SHIFT_S * np.expm1(np.log1p(np.asarray(times, dtype=float) / SHIFT_S).mean()))


def error_of_mean(times: ArrayLike, errors: ArrayLike) -> float:
    """The relative error of `shifted_geometric_mean`, which each time's error reaches damped."""
    damped = np.asarray(errors, dtype=float) / (1 + SHIFT_S / np.asarray(times, dtype=float))
    return float(
        np.linalg.norm(damped) / damped.size * (1 + SHIFT_S / shifted_geometric_mean(times))
    )


def rankings(run: StoredRun) -> list[Ranking]:
    """One ranking for each tolerance and thread count: the tightest and the fewest come first."""
    frame, solvers = run.frame, len(planned_solvers(run))
    unanswerable = frame.loc[frame["status"] == Status.NOT_SEPARABLE, "problem"]
    frame = frame[~frame["problem"].isin(unanswerable)]
    frame = frame.assign(noise=trial_errors(frame["trial"], run.timings))
    found = []
    for (tolerance, threads), rows in frame.groupby(["tolerance", "threads"], sort=False):
        finished = rows.groupby("problem")["solver"].transform("size") == solvers
        if len(entered := _entered(rows[finished])):
            trials = _charged(entered)
            unfinished = rows.loc[~finished, "problem"].nunique()
            found.append(Ranking(tolerance, int(threads), trials, rank_solvers(trials), unfinished))
    return sorted(found, key=lambda r: (isinstance(r.tolerance, str), r.tolerance, r.threads))


def rank_solvers(trials: pd.DataFrame) -> pd.DataFrame:
    """A row for each solver of `Ranking.trials`, or of some of its problems, the best first.

    The columns are ``problems``, ``certified``, ``unsupported``, ``time_s`` (the shifted geometric
    mean of the charged times), ``relative`` (to the best, if it certified as many) with its
    interval ``relative_low`` to ``relative_high``, ``noise`` and ``rank``. More problems certified
    come before less time, and solvers whose ratio's interval contains 1 share a rank.
    A solver that certified nothing has no rank, and one that does not take every problem has no
    time either. If one of those certified the most, nobody has a rank.
    """
    by_solver = trials.assign(
        unsupported=trials["status"] == Status.UNSUPPORTED,
        noise=trials["noise"] * trials["certified"],  # a charge is exact
    ).groupby("solver", sort=False)
    table = by_solver[["certified", "unsupported"]].sum().assign(problems=by_solver.size())
    table["time_s"] = by_solver["charged_s"].agg(shifted_geometric_mean)
    table["noise"] = [error_of_mean(own["charged_s"], own["noise"]) for _, own in by_solver]
    table = table.sort_values(["certified", "time_s"], ascending=[False, True])
    ranked = table[(table["unsupported"] == 0) & (table["certified"] > 0)]
    leading = ranked.loc[ranked["certified"] == table["certified"].max(), "time_s"]
    if leading.empty:
        return table.assign(relative=np.nan, relative_low=np.nan, relative_high=np.nan, rank=np.nan)
    relative, best = leading / leading.min(), leading.idxmin()
    errors = np.hypot(table["noise"], table.loc[best, "noise"])
    low, high = compute_interval(relative.drop(best), errors)
    return table.assign(
        relative=relative, relative_low=low, relative_high=high, rank=_ranks(ranked)
    )


def by_kind(ranking: Ranking, column: str) -> dict[str, pd.DataFrame]:
    """`rank_solvers` within each "kernel" or "formulation", if there are several."""
    kinds = ranking.trials.groupby(column, sort=False)
    return {name: rank_solvers(rows) for name, rows in kinds} if kinds.ngroups > 1 else {}


def on_own_problems(ranking: Ranking, solver: str) -> pd.DataFrame:
    """`rank_solvers` on the problems that one solver takes."""
    trials = ranking.trials
    taken = (trials["solver"] == solver) & (trials["status"] != Status.UNSUPPORTED)
    return rank_solvers(trials[trials["problem"].isin(trials.loc[taken, "problem"])])


def winners(table: pd.DataFrame) -> list[str]:
    """The solvers that share first place in a table from `rank_solvers`."""
    return list(table.index[table["rank"] == 1])


def _entered(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the problems that no solver takes, and the solvers that started on none."""
    started = rows[~rows["status"].isin(NOT_ENTERED)]
    return rows[rows["solver"].isin(started["solver"]) & rows["problem"].isin(started["problem"])]


def _charged(rows: pd.DataFrame) -> pd.DataFrame:
    certified = rows["status"] == Status.CERTIFIED
    times = rows["time_s"].astype(float).where(certified)
    limits = rows["time_limit_s"].astype(float)
    # With no finite limit, the slowest success stands in for one.
    charge = FAILURE_FACTOR * np.nanmax([*limits[np.isfinite(limits)], times.max(), SHIFT_S])
    return rows.assign(
        certified=certified,
        charged_s=times.fillna(charge).mask(rows["status"] == Status.UNSUPPORTED),
        ratio=times / times.groupby(rows["problem"]).transform("min"),
    )


def _ranks(table: pd.DataFrame) -> pd.Series:
    """Each solver is tested against the first of its tie, so that small steps do not chain."""
    ranks: list[float] = []
    rows = list(table.itertuples())
    first = 0
    for place, row in enumerate(rows):
        leader = rows[first]
        error = float(np.hypot(row.noise, leader.noise))
        if row.certified != leader.certified or not is_tie(row.time_s / leader.time_s, error):
            first = place
        ranks.append(first + 1)
    return pd.Series(ranks, table.index, dtype=float)
