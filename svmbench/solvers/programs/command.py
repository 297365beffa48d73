"""A config's ``command``: a program whose arguments have placeholders."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from svmbench.errors import InputError, UnsupportedError, suggestion
from svmbench.formulation import Family
from svmbench.formulation.certificate.primal import check_has_hyperplane
from svmbench.solvers.interface import Request
from svmbench.solvers.programs.libsvm import KERNEL_TYPES, SVM_TYPES
from svmbench.solvers.programs.problem_files import number_text, qp_bytes
from svmbench.solvers.programs.program import FILES, Program, class_weights, row_weights
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP

ANSWERS = ("alpha", "libsvm_model", "hyperplane")
_CLASS_WEIGHTS = ("weight_negative", "weight_positive")
PLACEHOLDERS = (
    *(*FILES, "answer", "tolerance", "threads", "rows", "features", *_CLASS_WEIGHTS),
    *("formulation", "svm_type", "C", "nu", "epsilon"),
    *("kernel", "kernel_type", "gamma", "degree", "coef0"),
)
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")


class Command(Program):
    """Its options are the keys of the config's entry, and the config's ``folder``."""

    summary = "A program that the config names"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if "command" not in options:
            raise InputError("Name a program in a config, as {label: mine, command: [...]}.")
        self.executable, *self._arguments = options["command"]
        self.folder = Path(options.get("folder", ""))
        self.answer = options.get("answer", self.answer)
        vars(self).update(
            {key: tuple(options[key]) for key in ("formulations", "kernels") if key in options}
        )
        self._used = {name for word in self._arguments for name in _PLACEHOLDER.findall(word)}
        self.inputs = [name for name in FILES if name in self._used]
        self._reads_qp = any(name.startswith("qp") for name in self.inputs)
        if mistakes := dict.fromkeys(_mistakes(self.executable, self._arguments)):
            raise InputError(" ".join(mistakes))
        if "answer" not in self._used or not (self._reads_qp or "train" in self._used):
            raise InputError(
                'A command needs "{train}" or "{qp}" for the file to read, and "{answer}" for '
                "the file to write."
            )

    def option_names(self) -> Collection[str]:
        return "command", "folder", "answer", "formulations", "kernels"

    def check_supports(self, qp: Family) -> None:
        super().check_supports(qp)
        self.find()
        if self.answer == "hyperplane":
            check_has_hyperplane(qp)
        by_class = self._used.issuperset(_CLASS_WEIGHTS) and class_weights(qp) is not None
        told = self._reads_qp or "weights" in self._used or by_class
        if not told and (row_weights(qp) != 1).any():
            raise UnsupportedError(
                "The rows have weights, and the command is not told them. Give it {weights}, "
                "{qp}, or {weight_negative} and {weight_positive}."
            )

    def memory_needed(self, qp: Family) -> int:
        return qp_bytes(qp) if self._reads_qp else 0

    def takes_all_classes(self, family: Family) -> bool:
        return self._used.isdisjoint(_CLASS_WEIGHTS)

    def arguments(self, family: Family, request: Request, files: dict[str, Path]) -> list[str]:
        kernel, svm = family.kernel, family.formulation
        numbers = {
            "tolerance": request.tolerance or DEFAULT_SETTINGS_GAP,
            "threads": request.threads,
            "rows": family.gram.n,
            "features": family.X.shape[1],
            "svm_type": SVM_TYPES.index(svm.name),
            "kernel_type": KERNEL_TYPES[kernel.name],
            **{name: getattr(svm, name) for name in ("C", "nu", "epsilon")},
            **{name: getattr(kernel, name) for name in ("gamma", "degree", "coef0")},
            **dict(zip(_CLASS_WEIGHTS, class_weights(family) or (1, 1), strict=False)),
        }
        values = {name: number_text(float(number)) for name, number in numbers.items()}
        values |= {name: str(path) for name, path in files.items()}
        values |= {"formulation": svm.name, "kernel": kernel.name}
        return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in self._arguments]


def _mistakes(executable: str, arguments: Sequence[str]) -> Iterator[str]:
    """Words that would reach the program as they are, which may read them as 0 and carry on."""
    if _PLACEHOLDER.search(executable):
        yield 'Make each argument an entry of its own: [./mine, "{train}", "{answer}"].'
    for before, word in pairwise([executable, *arguments]):
        for name in _PLACEHOLDER.findall(word):
            if name not in PLACEHOLDERS:
                yield f"Unknown placeholder {{{name}}}. {suggestion(name, PLACEHOLDERS)}"
        if (bare := word.strip("${} ")) in PLACEHOLDERS and word not in (bare, f"{{{bare}}}"):
            yield f'Write "{{{bare}}}" in place of "{word}".'
        if (before, word) in (("<", "{train}"), (">", "{answer}")):
            yield 'No shell runs it. To redirect, write [sh, -c, "./mine < {train} > {answer}"].'
