"""``run.json``: what was planned, where it ran, and which saved trials belong to it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from svmbench._util.redaction import redact
from svmbench.errors import InputError
from svmbench.store.files import write_atomically

FORMAT = 3
MANIFEST = "run.json"
DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError)
"""What reading a file that is not as it was written can raise."""


@dataclass(frozen=True)
class RunInfo:
    """What is known of a run apart from its trials. ``created`` is ISO 8601, in UTC.

    ``classes`` has, for each data set with classes, the labels of each class as they were written.
    ``weighted`` names the data sets whose files give their rows weights.
    ``written`` is the config in the form that can be run again.
    """

    name: str
    created: str = ""
    commit: str = ""
    machine: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    jobs: int = 1
    planned: int = 0
    datasets: dict[str, str] = field(default_factory=dict)
    classes: dict[str, list[list[str]]] = field(default_factory=dict)
    weighted: list[str] = field(default_factory=list)
    written: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Manifest:
    """The journal only grows, so this says which of its records count.

    Attributes
    ----------
    info : RunInfo
    trials : list of str
        The planned trials, in order.
    attempt : str
        The mark on every record that the latest invocation wrote.
    reused : list of str
        The ids of the earlier records that it found still valid.
    """

    info: RunInfo
    trials: list[str]
    attempt: str
    reused: list[str]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = {"format": FORMAT, **vars(manifest), "info": vars(manifest.info)}
    write_atomically(folder / MANIFEST, json.dumps(content, indent=1) + "\n")


def read_manifest(folder: Path) -> Manifest:
    from pydantic import TypeAdapter

    path = folder / MANIFEST
    if not path.is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise InputError(
            f"{redact(folder)} is not a run: {cause}. `svmbench run CONFIG` makes one."
        )
    try:
        content = json.loads(path.read_bytes())
        if (found := content["format"]) <= FORMAT:
            if found == 1:
                _upgrade_config(content["info"].get("config", {}))
            return TypeAdapter(Manifest).validate_python(content)
    except DAMAGE as error:
        raise damaged(path, error) from error
    raise InputError(
        f"{redact(folder)} was written by a newer svmbench (format {found}; this one reads "
        f"{FORMAT}). Upgrade svmbench, or use another folder."
    )


def _upgrade_config(config: dict[str, Any]) -> None:
    """Format 1 knew only C-SVC."""
    for dataset in config.get("datasets", ()):
        if "C" in dataset:
            dataset["formulations"] = [{"name": "c_svc", "C": C} for C in dataset.pop("C")]
            dataset["source"]["task"] = "classification"


def damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"Cannot read {redact(path)} ({type(error).__name__}: {redact(str(error))}). "
        "`svmbench run --fresh` sets it aside and starts again."
    )
