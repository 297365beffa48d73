"""The bar that a long command shows on a terminal."""

import sys

from rich import progress as bars
from rich.console import Console


def progress_bar() -> bars.Progress:
    """Steps done, the time so far and the task's description. It vanishes when it stops."""
    return bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
        console=Console(file=sys.__stderr__),  # the command line escapes sys.stderr
        transient=True,
        refresh_per_second=2,  # drawing competes with the solves
    )
