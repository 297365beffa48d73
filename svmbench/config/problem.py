"""One SVM to fit on one data set, as `solve` and `recommend` are given it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from svmbench.config.settings import DEFAULT_FORMULATION, KernelSettings, parameter_values
from svmbench.datasets import Dataset, Source, Split, load
from svmbench.formulation import ClassWeight, Formulation, formulate


@dataclass(frozen=True)
class Problem:
    """``class_weight`` is in the user's labels. The data is read on first use."""

    source: Source
    kernel: KernelSettings
    formulation: Formulation = DEFAULT_FORMULATION
    class_weight: ClassWeight = None

    @cached_property
    def dataset(self) -> Dataset:
        return load(replace(self.source, task=self.formulation.task))

    def pose(self, split: Split) -> Any:
        """The `DualQP`, or `Family` of them, on the training rows of a split of the data set."""
        weights = self.dataset.coded_weights(self.class_weight)
        keywords = formulate_keywords(self.kernel, self.formulation, weights)
        return formulate(split.X, split.y, sample_weight=split.weights, **keywords)


def formulate_keywords(
    kernel: KernelSettings, svm: Formulation, class_weight: Any
) -> dict[str, Any]:
    """What `formulate` takes besides the rows. ``class_weight`` is in coded labels."""
    return {
        "kernel": kernel.name,
        **parameter_values(kernel),
        "formulation": svm.name,
        **svm.settings,
        "class_weight": class_weight,
    }
