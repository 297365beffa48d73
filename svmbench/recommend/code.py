"""The Python that deploys a recommendation. Users' text enters it only as escaped literals."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svmbench._util.redaction import HIDDEN, redact
from svmbench.config.settings import parameter_values
from svmbench.datasets import Source, default_positive
from svmbench.datasets.categories import values_meant
from svmbench.datasets.targets import Classes
from svmbench.formulation import ClassWeight, Task
from svmbench.pipeline.reading import class_labels, is_grouped
from svmbench.recommend.choice import Setup
from svmbench.solvers.registry import COMMAND

_WIDTH = 88

_NUMBERED = re.compile(r"-?\d+|first|last", re.IGNORECASE)
_NOT_FOR_READING = ("name", "builtin", "path", "url", "scale", "X", "y")


def reading_of(source: Mapping[str, Any]) -> dict[str, Any]:
    """`Setup.reading`, from a `Source`'s fields. It has no data if the rows were in memory."""
    usual = vars(Source("", builtin="", test_fraction=0))
    data = next(filter(None, map(source.get, ("builtin", "path", "url"))), None)
    settings = {
        key: str(value) if isinstance(value, Path | Task) else value
        for key, value in source.items()
        if key in usual and key not in _NOT_FOR_READING and value and value != usual[key]
    }
    return ({"data": str(data)} if data else {}) | settings


def estimator_code(setup: Setup, tolerance: float | None) -> str | None:
    """Source that defines ``model`` and, as a script, fits it to the data and prints its scores.

    There is none for a config's own program.
    """
    if setup.solver.name == COMMAND:
        return None
    imports, estimator = ["import svmbench"], f"svmbench.{setup.formulation.estimator}"
    solver = {"solver": redact(setup.solver.name), "solver_options": redact(setup.solver.options)}
    given: dict[str, Any] = dict(setup.formulation.settings)
    if setup.primal:
        estimator = f"svmbench.Primal{setup.formulation.estimator}"
    else:
        given |= {"kernel": setup.kernel.name, **parameter_values(setup.kernel)}
    given |= {"class_weight": _weights(setup)} if setup.class_weight else {}
    given |= {name: value for name, value in solver.items() if value}
    accuracy = {"setting": setup.setting} if setup.primal else {"tol": tolerance}
    arguments = _keywords(given | accuracy | {"n_jobs": setup.threads})
    step = ""
    if (setup.raw or setup.scale != "none") and setup.kernel.name != "precomputed":
        imports.append("from sklearn.pipeline import make_pipeline")
        step = f"{estimator.removeprefix('svmbench.').lower()}__"
        first = _call("    svmbench.Preprocessor", _keywords(_preprocessing(setup)))
        statement = f"model = make_pipeline(\n{first},\n{_call(f'    {estimator}', arguments)},\n)"
    else:
        statement = _call(f"model = {estimator}", arguments)
    notes = [
        "# It runs at the setting that certified here, and does not prove its answer."
    ] * setup.primal
    if is_grouped(classes := _classes(setup), _positive(setup)):
        labels = " or ".join(_literal(Classes(((one,),)).typed.item()) for one in classes.groups[1])
        notes.append(f"# y is True where the label is {labels}, and False elsewhere.")
    if any(mark in str(solver) for mark in (HIDDEN, "…")):
        notes.append(f"# Put back the folders and secrets that are shown as … and {HIDDEN}.")
    return "\n".join([*imports, "", *notes, statement, *_script(setup, step)])


def _preprocessing(setup: Setup) -> dict[str, Any]:
    """A column's number counts the label too, so only names hold for a table of features."""
    named = {
        key: [name for name in setup.reading.get(key, ()) if not _NUMBERED.fullmatch(name)]
        for key in ("drop", "keep")
    }
    given = {"scale": setup.scale, **named, "spellings": setup.reading.get("spellings")}
    return {key: value for key, value in given.items() if value}


def _script(setup: Setup, step: str) -> list[str]:
    """``step`` is the prefix by which a pipeline knows its estimator's arguments."""
    reading, task = dict(setup.reading), setup.formulation.task
    data = [_literal(reading.pop("data"))] if "data" in reading else []
    if not (data or "openml" in reading):
        return ["# Fit it with model.fit(X, y)."]
    lines = ["", 'if __name__ == "__main__":']
    lines.append(_call("    data = svmbench.read_data", data + _keywords(reading)))
    fitted = ["data.X"] if task is Task.NOVELTY else ["data.X", "data.y"]
    if setup.weighted:
        fitted.append(f"{step}sample_weight=data.sample_weight")
    lines.append(_call("    model.fit", fitted))
    metric, title = ("r2", "R2") if task is Task.REGRESSION else ("accuracy", "accuracy")
    for prefix, part, suffix in (("train", "training", ""), ("test", "test", "_test")):
        X, y, known = f"data.X{suffix}", f"data.y{suffix}", setup.scores.get(f"{prefix}_{metric}")
        score = (
            f"(model.predict({X}) == {y}).mean()"
            if task is Task.NOVELTY
            else f"model.score({X}, {y})"
        )
        has_rows = not suffix or "test" in reading or "test_fraction" in reading
        if known is not None or (has_rows and task is not Task.NOVELTY):
            remark = "" if known is None else f"  # {known:.4f}"
            lines.append(f'    print("{part} {title}", {score}){remark}')
    return lines


def _positive(setup: Setup) -> tuple[str, ...]:
    if setup.formulation.task is not Task.CLASSIFICATION:
        return ()
    return tuple(setup.reading.get("positive") or default_positive(setup.reading.get("data")))


def _classes(setup: Setup) -> Classes:
    """A run of an earlier release has only the labels that its config named."""
    if setup.classes:
        return Classes(setup.classes)
    positive = _positive(setup)
    weighted = map(str, setup.class_weight) if isinstance(setup.class_weight, Mapping) else ()
    others = tuple(label for label in weighted if not values_meant(label, positive))
    return Classes((others, positive) if positive else tuple(zip(others)))


def _weights(setup: Setup) -> ClassWeight:
    """The weights under the labels that y will have: True and False, if labels are grouped."""
    if not isinstance(setup.class_weight, Mapping):
        return setup.class_weight
    classes = _classes(setup)
    weights = classes.coded_weights(setup.class_weight, setup.problem)
    by_label = zip(class_labels(classes, _positive(setup)).tolist(), weights.values(), strict=True)
    return {label: weight for label, weight in by_label if weight != 1}


def _keywords(given: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_literal(value)}" for name, value in given.items()]


def _literal(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{_literal(k)}: {_literal(v)}' for k, v in value.items())}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'
    # repr escapes every character that a terminal would obey or that would end the line.
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text


def _call(start: str, arguments: list[str]) -> str:
    """A call on one line if it fits, or else with an argument to a line."""
    line = f"{start}({', '.join(arguments)})"
    if len(line) < _WIDTH:
        return line
    indent = start[: len(start) - len(start.lstrip())]
    return "\n".join([f"{start}(", *(f"{indent}    {part}," for part in arguments), f"{indent})"])
