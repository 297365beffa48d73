"""Read a config, and report everything that is wrong with it at once."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from svmbench.config.document import Document, Fault, Key, read_document
from svmbench.config.entries import GENERATOR_KEYS, DatasetEntry, KernelEntry, Section, SolverEntry
from svmbench.config.saved import read_saved, saved_form
from svmbench.config.settings import Config
from svmbench.config.sweep_file import LimitsEntry, SweepFile
from svmbench.config.values import folder_name
from svmbench.errors import InputError, suggestion

_UNNAMED = "run"
_REWORDED = {
    "dict_type": "Expected 'name: value' pairs, such as {name: 1}.",
    "too_short": "The list is empty. Give at least one value.",
}
_SECTIONS: dict[str, type[Section]] = {
    "": SweepFile,
    "datasets": DatasetEntry,
    "kernels": KernelEntry,
    "solvers": SolverEntry,
    "limits": LimitsEntry,
}


def load_config(config: str | PathLike[str] | Mapping[str, Any]) -> Config:
    """Check a YAML file, a dict or the config that a run's folder keeps, and resolve it.

    Files are looked for beside the config, or for a dict in the current folder.

    Raises
    ------
    InputError
        With the file, line, key and cause of every fault.
    """
    if isinstance(config, Mapping):
        document, folder, name = Document("config", dict(config)), Path.cwd(), _UNNAMED
    elif Path(config).is_dir():
        document, folder, name = read_saved(Path(config))
    else:
        path = Path(config)
        document, folder, name = read_document(path), path.absolute().parent, _name_after(path)
    content = {} if document.content is None else document.content
    faults = list(document.faults)
    try:
        resolved = SweepFile.model_validate(content, context={"folder": folder}).resolve(name)
    except ValidationError as error:
        faults += _faults(error)
    except InputError as error:
        faults.append(Fault((), str(error)))
    if faults:
        raise document.error(faults)
    return replace(resolved, written=saved_form(content, folder))


def _name_after(path: Path) -> str:
    try:
        return folder_name(path.stem)
    except InputError:
        return _UNNAMED


def _faults(error: ValidationError) -> list[Fault]:
    faults, missing = [], []
    for detail in error.errors(include_url=False):
        key = detail["loc"]
        if detail["type"] == "missing":
            missing.append(key)
        elif detail["type"] == "extra_forbidden":
            faults.append(Fault(key, _unknown_key(key)))
        elif detail["type"] == "value_error":
            faults.append(Fault(key, str(detail["ctx"]["error"])))
        else:
            faults.append(Fault(key, _REWORDED.get(detail["type"], f"{detail['msg']}.")))
    # A required key that is only misspelt is one fault, not two.
    return faults + [
        Fault(key[:-1], f"The key {key[-1]!r} is required.")
        for key in missing
        if not any(one.key[:-1] == key[:-1] and f"{key[-1]!r}?" in one.message for one in faults)
    ]


def _unknown_key(key: Key) -> str:
    *parents, name = (part for part in key if isinstance(part, str))
    section = parents[-1] if parents else ""
    homes = [home for home, model in _SECTIONS.items() if name in model.model_fields]
    if homes:
        places = (f"under {home}" if home else "at the top level" for home in homes)
        return f"Unknown key here. It belongs {' or '.join(places)}."
    valid = [field for field in _SECTIONS[section].model_fields if field not in ("X", "y")]
    remedy = suggestion(name, [*valid, *(GENERATOR_KEYS if section == "datasets" else ())])
    if ":" in name:
        remedy = "Put a space after the colon."
    elif section == "solvers" and not remedy.startswith("Did"):
        remedy += " Its own settings go under options."
    return f"Unknown key. {remedy}"
