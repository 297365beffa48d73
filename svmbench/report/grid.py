"""Problems down the side, solvers across, and a time or a status in each cell."""

import pandas as pd

from svmbench.presentation.text import count_of, format_seconds, format_tolerance
from svmbench.status import Status

GRID_KEY = "The median time of a certified trial, or else its status."


def as_grid(frame: pd.DataFrame, values: pd.Series) -> pd.DataFrame:
    """A value for each row of ``frame``, in the run's own order. A trial not yet run is NaN."""
    cells = frame[["solver"]].assign(Problem=case_labels(frame), value=values)
    table = cells.pivot(index="Problem", columns="solver", values="value")
    return table.loc[cells["Problem"].unique(), cells["solver"].unique()]


def grid_text(frame: pd.DataFrame) -> pd.DataFrame:
    times, certified = frame["time_s"].map(format_seconds), frame["status"] == Status.CERTIFIED
    return as_grid(frame, times.where(certified, frame["status"])).fillna("")


def case_labels(frame: pd.DataFrame) -> pd.Series:
    """Each row's problem, with its tolerance and threads where the run has several."""
    labels = frame["problem"].astype(str)
    if frame["tolerance"].nunique() > 1:
        labels = labels + " · tolerance " + frame["tolerance"].map(format_tolerance)
    if frame["threads"].nunique() > 1:
        labels = labels + " · " + frame["threads"].map(lambda n: count_of(n, "thread"))
    return labels
