"""From a `Source` to a `Dataset`."""

from collections.abc import Sequence
from dataclasses import replace

from svmbench.datasets.builtin.catalog import default_positive
from svmbench.datasets.categories import unify_spellings
from svmbench.datasets.dataset import Dataset
from svmbench.datasets.examples import Categories, Examples, as_categories, quoted
from svmbench.datasets.reading import read_parts
from svmbench.datasets.schemas import Roles
from svmbench.datasets.source import Source
from svmbench.datasets.targets import choose_target, is_plainly_continuous
from svmbench.errors import InputError
from svmbench.formulation import Task


def load(source: Source, seed: int = 0) -> Dataset:
    """Read a data set. The seed decides generated rows, the test part and the samples."""
    parts = read_parts(source, seed)
    if source.unlabelled:
        parts = [replace(part, labels=None, label_name=None) for part in parts]
    for part in parts:
        if part.labels is None and source.task is not Task.NOVELTY:
            raise InputError(
                f"{part.origin} has no labels. Add them (beside an array, they go in y), or "
                "use formulation: one_class (--formulation one_class), which needs none."
            )
    given, *tests = parts = _with_unified_spellings(parts, source)
    misplaced = source.label and not (given.label_name or source.unlabelled)
    unused = {"label": misplaced, "drop": source.drop}
    if not isinstance(given.schema, Roles) and (key := next(filter(unused.get, unused), None)):
        raise InputError(
            f"{given.origin} is not a table: its labels are apart from its features already. "
            f"Leave out {key}."
        )
    if source.positive and source.task is Task.REGRESSION:
        raise InputError(f"{source.name}: a regression has no classes. Leave out positive.")
    target = choose_target(parts, source.task, source.positive or default_positive(source.builtin))
    return Dataset(source, given, tests[0] if tests else None, target, seed)


def _with_unified_spellings(parts: list[Examples], source: Source) -> list[Examples]:
    origin = " with ".join(dict.fromkeys(part.origin for part in parts))

    def unified(column: Sequence[Categories]) -> list[Categories]:
        place = f"{origin}: the column {quoted(column[0].name)}"
        return unify_spellings(column, source.spellings, place)

    discrete = source.task is not Task.REGRESSION and not is_plainly_continuous(parts[0].labels)
    classes = [as_categories(part.labels) for part in parts if discrete and part.labels is not None]
    labels = iter(unified(classes) if classes else ())
    columns = list(map(unified, zip(*(part.texts for part in parts), strict=True)))
    return [
        replace(
            part,
            labels=next(labels) if discrete and part.labels is not None else part.labels,
            texts=tuple(column[at] for column in columns),
        )
        for at, part in enumerate(parts)
    ]
