"""What the commands that run a config in checkouts of a git repository share."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from svmbench._util.wording import notice
from svmbench.cli.options import INTERRUPTED, option

DEFAULT_BUDGET_S = 300.0

Setup = Annotated[
    str | None, option("COMMAND", 'A shell command that builds each copy, as in "pip install .".')
]
Budget = Annotated[
    float, option("SECONDS", "When to stop timing a commit in pairs, if it is undecided.", min=0)
]


@contextmanager
def handle_interrupts(message: str) -> Iterator[None]:
    """Any request to stop unwinds as Ctrl-C does, and a second cannot cut the clearing up short."""
    stops = [one for one in signal.Signals if one.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    earlier = {one: signal.getsignal(one) for one in stops}

    def stop(*_: Any) -> None:
        for one in stops:
            signal.signal(one, signal.SIG_IGN)
        raise KeyboardInterrupt

    for one in stops:
        if earlier[one] != signal.SIG_IGN:  # as under nohup
            signal.signal(one, stop)
    try:
        yield
    except KeyboardInterrupt:
        notice(f"Interrupted. {message}")
        raise typer.Exit(INTERRUPTED) from None
    finally:
        for one, handler in earlier.items():
            signal.signal(one, handler)
