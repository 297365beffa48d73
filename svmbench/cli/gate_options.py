"""The options of the commands that judge one run against another."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from svmbench.cli.options import option

if TYPE_CHECKING:
    from svmbench.gate.thresholds import Thresholds


class OutputFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


@dataclass(frozen=True)
class ThresholdOptions:
    threshold: Annotated[
        list[str] | None,
        option(
            "[SOLVER:]METRIC=LIMIT",
            "What counts as a regression; may be repeated. The defaults are the ratios time=1.05 "
            "(1.2 between saved runs), memory=1.2, gap=10, setting=50, iterations=inf and "
            "rmse=1.01, and the falls r2=0.01 and accuracy=0.01, which balanced_accuracy, f1 and "
            "roc_auc follow.",
        ),
    ] = None
    significance: Annotated[
        float | None,
        option(
            None, "The accepted chance that noise makes any trial look slower.  [default: 0.05]"
        ),
    ] = None
    correctness_only: Annotated[
        bool, option(None, "Check the answers, not time or memory.", "--correctness-only")
    ] = False

    def thresholds(self, solvers: Iterable[str] | None = None) -> "Thresholds":
        """``solvers`` are the labels that a threshold may name, if they are known yet."""
        from svmbench.gate.thresholds import parse_thresholds

        settings, labels = self.threshold or (), None if solvers is None else sorted(set(solvers))
        return parse_thresholds(settings, labels, self.significance, self.correctness_only)


@dataclass(frozen=True)
class GateOptions(ThresholdOptions):
    format: Annotated[OutputFormat, option(None, "How to print the comparison.")] = (
        OutputFormat.TEXT
    )
