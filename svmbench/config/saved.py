"""A config as its run keeps it, without secrets or absolute paths, so that it can run again."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svmbench._util.redaction import ELSEWHERE, HIDDEN, redact
from svmbench.config.document import Document, Unquoted, parse_document
from svmbench.config.values import is_list
from svmbench.errors import InputError


def saved_form(content: Mapping[str, Any], folder: Path) -> dict[str, str]:
    """Its YAML, and its folder if that is inside the working one. Arrays cannot be kept."""
    entries = content["datasets"] if is_list(content["datasets"]) else [content["datasets"]]
    if any(isinstance(entry, Mapping) and entry.get("X") is not None for entry in entries):
        return {}
    portable = _portable(content, folder)
    inside = folder.is_relative_to(Path.cwd()) and Path.cwd() not in Path.home().parents
    return {
        "yaml": _yaml(portable, redact(portable)),
        "folder": os.path.relpath(folder) if inside else ".",
    }


def read_saved(run: Path) -> tuple[Document, Path, str]:
    """A run's config, the folder in which to look for its files, and its name."""
    from svmbench.store.manifest import read_manifest

    info = read_manifest(run).info
    if not (text := info.written.get("yaml")):
        raise InputError(
            f"{redact(run)} cannot be run again by itself: its data came as arrays, or it was "
            "saved in format 1. Run its config."
        )
    if HIDDEN in text:
        raise InputError(
            f"{redact(run)} was saved without a password, a token or a URL's query that its "
            "config has. Run its config."
        )
    folder = Path(info.written.get("folder", "")).absolute()
    document = parse_document(f"the config of {redact(run)}", text.encode())
    return document, folder if folder.is_dir() else Path.cwd(), info.name


def _portable(value: Any, folder: Path) -> Any:
    """In plain containers, with paths inside the config's folder made relative to it."""
    if isinstance(value, Mapping):
        return {str(key): _portable(entry, folder) for key, entry in value.items()}
    if is_list(value):
        return [_portable(entry, folder) for entry in value]
    if isinstance(value, str | os.PathLike) and Path(value).is_absolute():
        path = Path(value)
        if path.is_relative_to(folder) and folder not in Path.home().parents:
            return f"./{path.relative_to(folder).as_posix()}"
        return path.name
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _yaml(value: Any, shown: Any) -> str:
    """``shown`` is ``value`` redacted. Unquoted text stays so, since that decides its type."""
    if isinstance(shown, dict):
        pairs = (f"{_quoted(key)}: {_yaml(value[key], shown[key])}" for key in shown)
        return f"{{{', '.join(pairs)}}}"
    if isinstance(shown, list):
        return f"[{', '.join(map(_yaml, value, shown))}]"
    if not isinstance(shown, str):
        return "null" if shown is None else str(shown)
    if shown != value:
        return _quoted(shown.replace(ELSEWHERE, "") + HIDDEN * ("://" in shown))
    plain = isinstance(value, Unquoted) and all(c.isalnum() or c in "._+-" for c in shown)
    return shown if plain and shown.strip("-") else _quoted(shown)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
