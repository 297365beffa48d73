"""The files that a command writes for one problem: checked before the work, and named after it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from svmbench._util.wording import notice
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.config.problem import Problem


def check_outputs(problem: "Problem", save: Path | None, plot: Path | None = None) -> None:
    """Refuse a name that cannot be written, or that would replace the data or the other output."""
    from svmbench.store.files import check_destination

    inputs = problem.source.path, problem.source.test
    if plot:
        from svmbench.presentation.export import check_chart_path

        check_chart_path(plot)
        if os.path.lexists(plot.parent):  # otherwise `save_chart` creates the directory
            check_destination(plot, *inputs)
    if save:
        check_destination(save, *inputs)
        if plot and plot.resolve() == save.resolve():
            raise InputError("--plot and --save name one file. Give one of them another name.")


def report_file(path: Path, obstacle: str | None = None) -> None:
    notice(f"{obstacle}, so {path} was not written." if obstacle else f"Wrote {path}.")
