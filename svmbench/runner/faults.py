"""The ways in which a call to a worker can end without an answer."""

import signal
import traceback
from pathlib import Path

from svmbench._util.redaction import redact
from svmbench._util.wording import format_bytes
from svmbench.errors import InputError, SolverError, UnavailableError, UnsupportedError
from svmbench.solvers.programs.program import ProgramFailed
from svmbench.status import Status

_LONGEST_TEXT, _LONGEST_READ = 600, 5000
_SIGNAL_MEANINGS = {
    "SIGSEGV": ", a segmentation fault",
    "SIGABRT": ", an abort",
    "SIGKILL": ", which is how the system ends a process when memory runs out",
}


class Fault(Exception):
    """Why a call gave no answer."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message


class Refusal(Fault):
    """The solver had no α to give at this setting, and may have one at another."""


class OutOfTime(Fault):
    """The caller's deadline passed, which says nothing about the solver."""

    def __init__(self) -> None:
        super().__init__(Status.TIMEOUT, "The time budget ran out.")


class Closed(Exception):
    """The workers were shut down from another thread, so the trial under way has no verdict."""


def fault_of(error: Exception, options: object = None) -> Fault:
    """What an exception means for the trial. Secrets among ``options`` stay out of its message."""
    if isinstance(error, Fault):
        return error
    text = plain_text(error, options)
    match error:
        case UnavailableError():
            return Fault(Status.UNAVAILABLE, text)
        case UnsupportedError():
            return Fault(Status.UNSUPPORTED, text)
        case MemoryError():
            return Fault(Status.OUT_OF_MEMORY, f"An allocation failed. {text}".strip())
        case ProgramFailed(code=code, stderr=stderr):
            ending = crash(code).message.replace("process", "program", 1)
            return Fault(Status.CRASHED, plain_text(f"{ending} {stderr}".strip(), options))
        case SolverError():
            return Refusal(Status.ERROR, text)
        case InputError():
            return Fault(Status.ERROR, text)
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return Fault(Status.ERROR, plain_text(f"{type(error).__name__}: {text} ({where})"))


def crash(code: int) -> Fault:
    """The fault of a process that ended with this return code."""
    if code >= 0:
        return Fault(Status.CRASHED, f"The process exited with code {code}.")
    name = {member.value: member.name for member in signal.Signals}.get(-code, f"signal {-code}")
    return Fault(Status.CRASHED, f"The process died of {name}{_SIGNAL_MEANINGS.get(name, '')}.")


def timeout(activity: str, seconds: float) -> Fault:
    return Fault(Status.TIMEOUT, f"{activity} passed the time limit of {seconds:g} s.")


def over_memory(limit: int) -> Fault:
    return Fault(Status.OUT_OF_MEMORY, f"It passed the memory limit of {format_bytes(limit)}.")


def plain_text(value: object, options: object = None) -> str:
    """A solver's words as a true ``str`` that can be encoded and shared, of a bounded length."""
    text = redact(str(value)[:_LONGEST_READ].encode(errors="replace").decode(), options)
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
