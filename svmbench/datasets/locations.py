"""Finding data files, and naming data sets after them."""

import os
import re
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from platformdirs import user_cache_path

from svmbench._util.redaction import redact
from svmbench._util.wording import printable
from svmbench.datasets.builtin.catalog import BUILTIN_NAMES
from svmbench.errors import InputError, suggestion

_SUFFIXES = (
    *(".gz", ".bz2", ".xz", ".zip"),
    *(".svm", ".svmlight", ".libsvm", ".csv", ".tsv", ".tab", ".txt", ".data", ".dat", ".arff"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".npz", ".mat"),
)


def is_url(location: Path | str) -> bool:
    return str(location).lower().startswith(("http://", "https://"))


def checked_url(url: str) -> str:
    if not is_url(url):
        raise InputError(
            f"{redact(url)!r} must start with http:// or https://. For a file, use 'path'."
        )
    return url


def data_folder() -> Path | None:
    """The folder that ``SVMBENCH_DATA`` names, if any."""
    folder = os.environ.get("SVMBENCH_DATA")
    return Path(folder).expanduser() if folder else None


def locate(path: Path | str, beside: Path) -> Path:
    """Find a file in the folder ``beside``, or else in ``$SVMBENCH_DATA`` by path or by name."""
    if "://" in str(path):
        checked_url(str(path))
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's method raises on "~$book.xlsx")
    candidates = [beside / path]
    if (folder := data_folder()) and not path.is_absolute():
        candidates += [folder / path, folder / path.name]
    for candidate in candidates:
        if os.path.isfile(candidate):  # noqa: PTH113 (Path's method raises on a forbidden folder)
            return candidate.absolute()
    if os.path.isdir(candidates[0]):  # noqa: PTH112
        raise InputError(f"{shown_path(candidates[0])} is a folder. Name a data file in it.")
    folders = list(dict.fromkeys(candidate.parent.absolute() for candidate in candidates))
    hint = suggestion(path.name, (file.name for place in folders for file in place.glob("*")))
    if not hint.startswith("Did you mean"):
        hint = "Check the path, or set SVMBENCH_DATA to the folder that holds the file."
    places = " or ".join(map(shown_path, folders))
    raise InputError(f"There is no file {printable(path.name)} in {places}. {hint}")


def origin_of(written: str | Path, folder: Path) -> str:
    """Whether a bare name is a ``builtin``, a ``url`` or a ``path`` that `locate` finds."""
    if is_url(written):
        return "url"
    if written in BUILTIN_NAMES:
        return "builtin"
    try:
        locate(written, folder)
    except InputError as error:
        if not re.fullmatch(r"[\w -]+", str(written)):
            raise
        hint = suggestion(str(written), BUILTIN_NAMES)
        raise InputError(f"{error} Nor is it a built-in data set. {hint}") from error
    return "path"


def places_of(data: str | None, test: str | Path | None = None) -> dict[str, Any]:
    """The keywords of `Source` for a command's DATA and --test."""
    here = Path()
    places: dict[str, Any] = {}
    if data is not None:
        origin = origin_of(data, here)
        places[origin] = locate(data, here) if origin == "path" else data
    return places | {"test": test if test is None or is_url(test) else locate(test, here)}


def shown_path(path: Path) -> str:
    """A path for a message: enough to find the file by, and none of the user's other folders."""
    path = path.absolute()
    if (folder := data_folder()) and path.is_relative_to(folder.absolute()):
        return printable(Path("$SVMBENCH_DATA", path.relative_to(folder.absolute())))
    if path == Path.cwd():
        return "the working folder"
    if path.is_relative_to(cache := user_cache_path("svmbench")):
        return printable(f"{path.relative_to(cache)} in the cache folder {redact(cache)}")
    return printable(redact(path))


def file_name(location: Path | str) -> str:
    """The last part of a path, or of a URL's path without the parameters after a semicolon."""
    if is_url(location):
        location = unquote(re.sub(r"^\w+://[^/]*|;[^/]*", "", redact(location)))
    return PurePath(location).name


def default_name(location: Path | str) -> str:
    """The file's name without its format and compression extensions."""
    name = PurePath(file_name(location))
    while name.suffix.lower() in _SUFFIXES:
        name = name.with_suffix("")
    return printable(name.name) or "data"
