"""Sweeps from Python."""

from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from svmbench.config import Config, load_config
from svmbench.errors import InputError
from svmbench.report.files import write_reports
from svmbench.report.progress import ShownProgress
from svmbench.runner import run_sweep
from svmbench.store import StoredRun, open_run


def run(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    *,
    fresh: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Run or resume a sweep, and write its reports.

    Parameters
    ----------
    config : path or dict
        A YAML file, or what one would hold.
    out : path, optional
        The run's folder, ``results/<name>`` by default.
    fresh : bool
        Set the folder's results aside, and run everything.
    jobs : int
        How many problems to run at once, if the cores allow.
    scheduler : str, optional
        The address of a Dask scheduler to run on.
    progress : bool
        Whether to show progress on stderr.

    Returns
    -------
    DataFrame
        A row for each trial, whatever its solver did.

    Raises
    ------
    InputError
        If the config, the data or the folder is unusable.
    """
    settings = load_config(config)
    folder = folder_for(settings.name, out)
    return run_and_report(settings, folder, fresh, jobs, scheduler, progress).frame


def load_results(folder: str | Path) -> pd.DataFrame:
    """The finished trials of a saved run, a row for each. Nothing in the folder is executed."""
    return open_run(folder).frame


def folder_for(config_name: str, out: str | Path | None) -> Path:
    return Path("results", config_name) if out is None else Path(out).expanduser()


def run_and_report(
    config: Config, folder: Path, fresh: bool, jobs: int, scheduler: str | None, shown: bool = True
) -> StoredRun:
    """Run a sweep, and leave reports of what there is even if it stops early."""
    progress = ShownProgress(quiet=not shown)
    try:
        with closing(progress):
            stored = run_sweep(
                config, folder, fresh=fresh, jobs=jobs, scheduler=scheduler, progress=progress
            )
    except (KeyboardInterrupt, InputError):
        if progress.begun:
            with suppress(InputError):  # the disk may be full, and the first error says so
                write_reports(open_run(folder))
        raise
    write_reports(stored)
    return stored
