"""Data from URLs, kept in a cache folder.

A URL may hold a password or a token, and the libraries' errors repeat it. So failures are worded
here, and raised without their cause.
"""

import gzip
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import requests
import urllib3
from platformdirs import user_cache_path
from requests.adapters import HTTPAdapter

from svmbench._util.redaction import redact
from svmbench.datasets.formats.contents import expand, refusing_damage
from svmbench.datasets.locations import checked_url, data_folder, file_name, shown_path
from svmbench.errors import InputError

T = TypeVar("T")

_CHECKSUM = re.compile(
    r"(sha256:)?[0-9a-f]{64}|md5:[0-9a-f]{32}|sha1:[0-9a-f]{40}|sha512:[0-9a-f]{128}"
)
_TIMEOUTS = (10, 30)  # seconds to connect, and to wait for the next bytes
_BLOCK_BYTES = 2**20
# Only a busy server is asked again. Without a network, the kept copy should serve at once.
_RETRY = urllib3.Retry(
    total=3,
    connect=0,
    read=False,
    other=0,
    status_forcelist=(429, 502, 503, 504),
    backoff_factor=1,
    retry_after_max=30,
    raise_on_status=False,
)


def read_url(url: str, checksum: str | None, read: Callable[[Path], T]) -> tuple[T, str | None]:
    """What ``read`` makes of the file at a URL, and a note if that may be out of date.

    A download is kept only once it has been read, so a login page never takes the data's place.
    """
    if checksum and not _CHECKSUM.fullmatch(checksum := checksum.strip().lower()):
        raise InputError(
            f"checksum must be a SHA-256 digest, or md5:, sha1: or sha512: and a digest, "
            f"not {checksum!r}."
        )
    name = re.sub(r"[^\w.+-]", "_", file_name(checked_url(url))).lstrip(".")[-100:] or "data"
    # A folder for each URL, since many files are called data.csv.
    kept, target = resolve_cache_paths(
        Path("downloads", hashlib.sha256(url.encode()).hexdigest()[:12], name)
    )
    if kept and checksum and _has_checksum(kept, checksum):
        return read(kept), None
    usable = None if checksum else kept
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent) as folder:
            fresh = Path(folder, name)
            if (condition := _download(url, fresh, usable, checksum)) is None and usable:
                return read(usable), None
            if checksum and not _has_checksum(fresh, checksum):
                raise InputError(f"It does not match the checksum {checksum}.")
            data = read(fresh)
            fresh.replace(target)
            _condition_file(target).write_text(condition or "")
            return data, None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        cause = _cause(error)
    if usable:
        return read(usable), f"used the cached copy, which may be out of date ({cause[:-1]})"
    raise InputError(
        f"Cannot download {redact(url)}. {cause} "
        f"You can also fetch the file by hand and save it as {shown_path(target)}."
    )


def _download(url: str, path: Path, kept: Path | None, checksum: str | None) -> str | None:
    """Save the file, and return the header that asks if it has changed. None: ``kept`` has not."""
    saved = _condition_file(kept).read_text() if kept and _condition_file(kept).exists() else ""
    headers = {"Accept-Encoding": "gzip"} | (dict([saved.split(": ", 1)]) if saved else {})
    with (
        _session() as session,
        session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS) as reply,
    ):
        reply.raise_for_status()
        if reply.status_code == requests.codes.not_modified:
            return None
        gzipped = reply.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
        with path.open("wb") as file:
            file.writelines(reply.raw.stream(_BLOCK_BYTES, decode_content=not gzipped))
    # Servers send this header both for a .gz file as it is stored and for a file that they compress
    # on the way, so the checksum may be of either form.
    if gzipped and not (checksum and _has_checksum(path, checksum)):
        _gunzip(path)
    if tag := reply.headers.get("ETag"):
        return f"If-None-Match: {tag}"
    # A file that was written in the second of the reply could change again within it.
    modified = reply.headers.get("Last-Modified")
    return "" if modified in (None, reply.headers.get("Date")) else f"If-Modified-Since: {modified}"


def _session() -> requests.Session:
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
    return session


def _gunzip(path: Path) -> None:
    sent = path.replace(path.with_name(".sent"))
    with refusing_damage(path.name), gzip.open(sent) as stream, path.open("wb") as file:
        expand(stream, file, path.name, sent.stat().st_size)


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"The server answered with the error {error.response.status_code}."
    return (
        str(error) if isinstance(error, InputError) else f"It failed with {type(error).__name__}."
    )


def _condition_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.condition")


def _has_checksum(path: Path, checksum: str) -> bool:
    algorithm, _, digest = checksum.rpartition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm or "sha256").hexdigest() == digest


def resolve_cache_paths(relative: Path) -> tuple[Path | None, Path]:
    """The newest copy in the cache folders, if any, and the first of them that can take one."""
    places = [
        folder / relative for folder in (data_folder(), user_cache_path("svmbench")) if folder
    ]
    kept = (place for place in places if os.access(place, os.R_OK))
    writable = (place for place in places if _can_create(place.absolute()))
    return max(kept, key=os.path.getmtime, default=None), next(writable, places[-1])


def _can_create(path: Path) -> bool:
    existing = next(folder for folder in path.parents if os.access(folder, os.F_OK))
    return os.access(existing, os.W_OK | os.X_OK)
