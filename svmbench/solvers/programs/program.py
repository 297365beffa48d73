"""A solver that is a program: it reads the problem from a file, and writes its answer to one."""

import errno
import re
import shutil
import subprocess
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import numpy as np

from svmbench._util.file_size_limit import FileSizeLimit
from svmbench._util.output_tail import OutputTail
from svmbench._util.stopwatch import Elapsed, Stopwatch, sum_elapsed
from svmbench._util.threads import environment_for
from svmbench._util.watchdog import kill_family
from svmbench._util.wording import format_bytes
from svmbench.errors import SolverError, UnavailableError
from svmbench.formulation import FORMULATIONS, DualQP, Family
from svmbench.formulation.certificate.primal import checked_answer, joined
from svmbench.solvers.interface import Request, Solution, Solver
from svmbench.solvers.programs.answer_files import LibsvmModelReader, read_alpha, read_hyperplane
from svmbench.solvers.programs.problem_files import number_text, write_qp, write_svmlight

FILES = {
    "train": "train.svm",
    "weights": "weights.txt",
    "qp": "qp.npz",
    "qp_mps": "qp.mps",
    "qp_mat": "qp.mat",
}
"""The inputs that a program can ask for."""

_MESSAGE_BYTES = 400
# The size limit of an answer file: a constant, and an amount for each number that it can hold.
_ANSWER_BASE_BYTES, _ANSWER_BYTES_PER_NUMBER = 2**20, 128
# The file was found, so the system's own words for these would mislead.
_START_FAILURES = {
    errno.ENOEXEC: "it is neither compiled for this machine nor a script that starts with #!",
    errno.ENOENT: "its interpreter is missing. Check its #! line, also for a Windows line end",
}
_TIME = re.compile(r"^time: *(\d+\.?\d*(?:e[-+]?\d+)?)\s*$", re.MULTILINE | re.IGNORECASE)
_ITERATIONS = re.compile(r"(?:^iterations: *|#iter = )(\d{1,15})\s*$", re.MULTILINE)


class ProgramFailed(SolverError):
    """A program ended with a code other than 0, which is negative for a signal."""

    def __init__(self, code: int, stderr: str) -> None:
        super().__init__(code, stderr)
        self.code, self.stderr = code, stderr

    def __str__(self) -> str:
        return f"The program exited with code {self.code}. {self.stderr}".strip()


@dataclass(frozen=True, eq=False)
class ProgramSolution(Solution):
    """``elapsed`` is the life of its processes, and ``reported_s`` the time that they printed."""

    elapsed: Elapsed = Elapsed(0.0, 0.0, 0.0)  # noqa: RUF009  (it is immutable)
    reported_s: float | None = None


class Program(Solver):
    """It runs once for each pair of classes, unless it writes a LIBSVM model of them all."""

    formulations = tuple(FORMULATIONS)
    executable: str
    """A name on PATH, or a path from ``folder``."""
    folder = Path()
    answer = "alpha"
    inputs: Sequence[str] = ("train",)
    """The keys of `FILES` that it reads."""
    install: ClassVar[str] = ""
    """The command that installs it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._staged: tuple[str, TemporaryDirectory[str], list[Any]] | None = None

    @abstractmethod
    def arguments(self, family: Family, request: Request, files: dict[str, Path]) -> list[str]:
        """What follows the program's name. ``files`` has the ``inputs``, and "answer"."""

    def as_written(self, family: Family) -> Family:
        """The problem whose rows go into the training file."""
        return family

    def find(self) -> Path:
        name = self.executable
        found = shutil.which(self.folder.absolute() / name if Path(name).name != name else name)
        if not self.folder.is_dir():
            raise UnavailableError("The config's folder, where the program runs, is not here.")
        if not found:
            remedy = f"Run: {self.install}" if self.install else "Check its path, or build it."
            if (self.folder / name).is_file():
                if Path(name).name != name:
                    raise UnavailableError(
                        f"{name} is not executable. Compile it, or run: chmod +x {quote(name)}"
                    )
                remedy = f"For the file beside the config, write ./{name}."
            raise UnavailableError(f"Cannot find the program {name}. {remedy}")
        return Path(found).absolute()

    def warm_up_all(self, family: Family, request: Request) -> None:
        """Every solve starts a new process, so nothing stays warm."""

    def stage(self, family: Family) -> list[tuple[dict[str, Path], LibsvmModelReader | None]]:
        """Write the inputs of each run, unless they are there already as they were written."""
        from joblib import hash as digest

        kernel, svm = family.kernel, family.formulation
        key = digest((family.X, family.labels, family.ub, kernel, svm.name, svm.settings))
        if self._staged and self._staged[0] == key + _stamps(self._staged[2]):
            return self._staged[2]
        if self._staged:
            self._staged[1].cleanup()
        self._staged, scratch = None, TemporaryDirectory(prefix="svmbench-")
        runs = [
            self._write(one, Path(scratch.name, str(k))) for k, one in enumerate(self._runs(family))
        ]
        self._staged = key + _stamps(runs), scratch, runs
        return runs

    def solve(self, qp: DualQP, request: Request) -> Solution:
        return self.solve_all(qp, request)

    def solve_all(self, family: Family, request: Request) -> Solution:
        answers, durations, counts, times = [], [], [], []
        for one, (files, reader) in zip(self._runs(family), self.stage(family), strict=True):
            (path := files["answer"]).unlink(missing_ok=True)
            arguments, max_bytes = self.arguments(one, request, files), self._get_answer_limit(one)
            taken, stdout, said = self._run(arguments, request.threads, path, max_bytes)
            if not path.is_file():
                raise SolverError(
                    f"The program exited with code 0, but wrote no answer. {said}".strip()
                )
            if reader:
                answer: Any = reader.read(path)
            else:
                answer = (
                    read_alpha(path, one)
                    if self.answer == "alpha"
                    else read_hyperplane(path, one.X.shape[1])
                )
            answers.append(checked_answer(one, answer))
            durations.append(taken)
            counts += _ITERATIONS.findall(stdout)
            times += _TIME.findall(stdout)
        return ProgramSolution(
            joined(answers),
            "exit code 0",
            iterations=sum(map(int, counts)) if counts else None,
            form="file",
            elapsed=sum_elapsed(durations),
            reported_s=sum(map(float, times)) if times else None,
        )

    def _runs(self, family: Family) -> Iterator[Family]:
        whole = self.answer == "libsvm_model" and set(self.inputs) <= {"train", "weights"}
        return iter([family] if whole and self.takes_all_classes(family) else family)

    def takes_all_classes(self, family: Family) -> bool:
        """Whether its arguments can describe several classes at once."""
        return True

    def _write(self, family: Family, folder: Path) -> tuple[dict[str, Path], Any]:
        folder.mkdir()
        files, rows = {name: folder / FILES[name] for name in self.inputs}, self.as_written(family)
        for name, path in files.items():
            if name == "train":
                write_svmlight(rows, path)
            elif name == "weights":
                path.write_text(
                    "".join(f"{number_text(w)}\n" for w in row_weights(family).tolist())
                )
            else:
                write_qp(family.fresh(), path, path.suffix)
        reader = LibsvmModelReader(rows) if self.answer == "libsvm_model" else None
        return files | {"answer": folder / "answer.txt"}, reader

    def _get_answer_limit(self, family: Family) -> int:
        """Return the size in bytes that no valid answer file for ``family`` exceeds."""
        row_count, column_count = family.X.shape
        number_count = {
            "alpha": family.n,
            "hyperplane": column_count + 1,
            "libsvm_model": row_count * (column_count + family.classes.size + 1),
        }[self.answer]
        return _ANSWER_BASE_BYTES + _ANSWER_BYTES_PER_NUMBER * number_count

    def _run(
        self, arguments: list[str], threads: int, answer_path: Path, max_answer_bytes: int
    ) -> tuple[Elapsed, str, str]:
        """The life of the process, the end of its stdout, and its last words for a message."""
        command = [str(self.find()), *arguments]
        environment = environment_for(threads)
        with (
            OutputTail() as stdout,
            OutputTail() as stderr,
            FileSizeLimit(answer_path, max_answer_bytes) as size_limit,
        ):
            stopwatch = Stopwatch()
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout.write_fd,
                    stderr=stderr.write_fd,
                )
            except OSError as error:
                cause = _START_FAILURES.get(error.errno or 0, error.strerror)
                raise SolverError(f"Cannot start {self.executable}: {cause}.") from error
            size_limit.writer_pid = process.pid
            try:
                elapsed = stopwatch.wait_for_child(process)
            except BaseException:
                kill_family(process.pid)
                process.wait()
                raise
        if size_limit.is_exceeded():
            answer_path.unlink()
            raise SolverError(
                f"The answer file exceeds {format_bytes(max_answer_bytes)}, the limit for a "
                "problem of this size. Write only the answer to it."
            )
        said = _last_words("stderr", stderr) or _last_words("stdout", stdout)
        if process.returncode:
            raise ProgramFailed(process.returncode, said)
        return elapsed, stdout.get_text(), said


def row_weights(family: Family) -> Any:
    """What multiplies each row's upper bound. A hard margin has no use for weights."""
    weights, svm = np.ones(family.gram.n), family.formulation
    if not family.hard_margin:
        weights[family.rows] = family.ub / svm.settings.get("C", 1.0)
    return weights


def class_weights(family: Family) -> list[float] | None:
    """Each class's weight, or None if rows are weighted in any other way."""
    weights, labels = row_weights(family), family.labels
    if not family.classes.size:
        return [] if (weights == 1).all() else None
    each = weights[np.unique(labels, return_index=True)[1]]
    return each.tolist() if (each[labels] == weights).all() else None


def _stamps(runs: list[Any]) -> str:
    paths = (path for files, _ in runs for name, path in files.items() if name != "answer")
    return str(
        [path.is_file() and (path.stat().st_ctime_ns, path.stat().st_size) for path in paths]
    )


def _last_words(name: str, stream: OutputTail) -> str:
    words = " ".join(stream.get_text(_MESSAGE_BYTES).split())
    return words and f"Its {name} ends: {words}"
