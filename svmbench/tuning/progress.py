"""A search's progress on stderr: a bar on a terminal, and plain lines anywhere else."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from time import monotonic

from svmbench._util.wording import notice
from svmbench.presentation.progress import progress_bar
from svmbench.tuning.search import Search


@contextmanager
def shown_progress() -> Iterator[Callable[[int, int, Search], None]]:
    bar = progress_bar()
    line, terminal = bar.add_task(""), sys.stderr.isatty()
    printed, announced = -math.inf, None

    def show(done: int, total: int, search: Search) -> None:
        nonlocal printed, announced
        best = search.best
        text = f"best {search.metric} {best.mean:.4g}" if best else ""
        bar.update(line, completed=done, total=total, description=text)
        if not terminal and (done == total or best is not announced or monotonic() - printed >= 1):
            printed, announced = monotonic(), best
            notice(f"{done}/{total} fits" + (text and f", {text}"))

    with bar if terminal else nullcontext():
        yield show
