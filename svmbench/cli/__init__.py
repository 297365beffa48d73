"""The command line: one thin module for each command, importing nothing heavy until it runs."""

import errno
import io
import re
import sys
from contextlib import redirect_stderr
from typing import Annotated, Any, TextIO

import typer

from svmbench import __version__
from svmbench._util.redaction import redact
from svmbench._util.wording import printable
from svmbench.cli import (
    certify,
    commits,
    compare,
    export,
    formulate,
    predict,
    recommend,
    report,
    run,
    solve,
    solvers,
    tune,
)
from svmbench.cli.options import StrictCommand, option, with_option_groups
from svmbench.errors import InputError

# How the loader, Python's and Arrow's threads, and C++ report it.
_NO_MEMORY = re.compile("failed to map segment|(start new|launch worker) thread|bad_alloc")


class _SafeStream:
    """Keeps secrets, folders and control characters out of a stream, whoever words the text."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write("\n".join(printable(redact(line)) for line in text.split("\n")))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


app = typer.Typer(
    help="Benchmark SVM solvers fairly, with a certificate for every answer.",
    epilog="To start: svmbench solve moons",
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.run,
    solve.solve,
    tune.tune,
    predict.predict,
    export.export,
    report.report,
    compare.compare,
    commits.history,
    commits.bisect,
    recommend.recommend,
    formulate.formulate,
    certify.certify,
    solvers.solvers,
):
    app.command(cls=StrictCommand)(with_option_groups(command))


@app.callback(invoke_without_command=True, subcommand_metavar="COMMAND [ARGS]...")
def _before_a_command(
    version: Annotated[bool, option(None, "Show the version and exit.", "--version")] = False,
) -> None:
    if version:
        print(f"svmbench {__version__}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected Markdown, JSON and CSV must be UTF-8. A terminal's encoding may lack α and γ.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with redirect_stderr(_SafeStream(sys.stderr)):
        try:
            app(prog_name="svmbench")
        except InputError as error:
            # Only a list of faults has lines. Any other line break came with a user's text.
            lines = map(printable, getattr(error, "lines", [error]))
            print("Error:", "\n".join(lines), file=sys.stderr)
            sys.exit(2)
        except Exception as error:
            if not (cause := _lack_of_memory(error)):
                raise
            detail = f" ({printable(cause)})" if str(cause) else ""
            print(
                f"Error: Ran out of memory{detail}. Use fewer rows or features, run fewer jobs "
                "at once, or give the command more memory.",
                file=sys.stderr,
            )
            sys.exit(2)


def _lack_of_memory(error: BaseException | None) -> BaseException | None:
    """The error, or the cause of it, that says memory ran out."""
    while error is not None:
        refused = isinstance(error, OSError) and error.errno == errno.ENOMEM
        if refused or isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
            return error
        error = error.__cause__
    return None
