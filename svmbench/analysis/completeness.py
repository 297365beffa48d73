"""What an interrupted run has yet to do."""

from svmbench._util.wording import count_of
from svmbench.store import StoredRun


def progress_of(run: StoredRun) -> str:
    """ "3 of 8 trials" for an unfinished run, and "" for a finished one."""
    finished, planned = len(run.frame), run.info.planned
    return f"{finished:,} of {count_of(planned, 'trial')}" if finished < planned else ""


def planned_solvers(run: StoredRun) -> list[str]:
    """Every solver's label, including those that an unfinished run has not reached."""
    configured = run.info.config.get("solvers", ()) if progress_of(run) else ()
    return list(dict.fromkeys([*run.frame["solver"], *(one["label"] for one in configured)]))
