"""A sweep's progress on stderr: a bar on a terminal, and plain lines anywhere else."""

import math
import sys
from time import monotonic

from rich import progress as bars

from svmbench._util.redaction import redact
from svmbench._util.wording import notice
from svmbench.presentation.progress import progress_bar
from svmbench.presentation.text import count_of, format_seconds, printable
from svmbench.runner import Progress
from svmbench.store import Row

# A longer sweep would bury a log, so it gets a line a second.
_MOST_LINES = 200


class ShownProgress(Progress):
    """Close it at the end. ``begun`` says whether the run's folder holds this sweep yet."""

    def __init__(self, quiet: bool = False) -> None:
        self.begun, self._quiet = False, quiet
        self._bar: bars.Progress | None = None
        self._planned = self._finished = 0
        self._pause_s, self._printed = 0.0, -math.inf

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def notice(self, text: str) -> None:
        if not self._quiet:
            notice(redact(text))

    def begin(self, planned: int, reused: int) -> None:
        self.begun, self._planned, self._finished = True, planned, reused
        self._pause_s = 1.0 if planned - reused > _MOST_LINES else 0.0
        self.notice(
            f"{count_of(planned, 'trial')}: {reused:,} reused, {planned - reused:,} to run."
        )
        if planned > reused and not self._quiet and sys.stderr.isatty():
            self._bar = progress_bar()
            self._bar.add_task("warming up", total=planned, completed=reused)
            self._bar.start()

    def finish_trial(self, row: Row) -> None:
        self._finished += 1
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=1, description=printable(row.problem))
        elif monotonic() - self._printed >= self._pause_s or self._finished == self._planned:
            self._printed = monotonic()
            took = f" in {format_seconds(row.time_s)}" if row.time_s is not None else ""
            count = f"[{self._finished}/{self._planned}]"
            self.notice(f"{count} {row.trial}: {row.status}{took}")
