"""The model file's container: a zip archive of ``model.json`` and ``.npy`` arrays.

Every size that an archive claims is checked before memory is allocated for it.
"""

import json
import math
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy_format

from svmbench.formulation import Array

MAX_FILE_BYTES = 16 * 2**30
MAX_STREAM_BYTES = 256 * 2**20
MAX_EXPANSION_BYTES = 64 * 2**20
MAX_DIRECTORY_BYTES = 8 * 2**20
MAX_MANIFEST_BYTES = 32 * 2**20
MAX_MANIFEST_VALUE_COUNT = 2_000_000

_MANIFEST_NAME = "model.json"


class LimitError(ValueError):
    """A model file exceeds one of the limits. The message is a clause that names it."""


def check_byte_count(subject: str, byte_count: int, limit: int) -> None:
    if byte_count > limit:
        limit_text = f"{limit / 2**30:g} GiB" if limit >= 2**30 else f"{limit / 2**20:g} MiB"
        raise LimitError(f"{subject} exceeds the limit of {limit_text}")


def write_archive(path: Path, manifest_json: str, arrays: Mapping[str, Any]) -> None:
    # A ZipInfo has a fixed date, so that equal models make equal files.
    with ZipFile(path, "w") as archive:
        archive.writestr(ZipInfo(_MANIFEST_NAME), manifest_json)
        for name, value in arrays.items():
            with archive.open(ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)


@contextmanager
def open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for `open_archive`. A pipe or a device is first read into memory."""
    with path.open("rb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            yield file
        else:
            content = file.read(MAX_STREAM_BYTES + 1)
            check_byte_count("as a pipe or a device, its size", len(content), MAX_STREAM_BYTES)
            yield BytesIO(content)


def open_archive(file: IO[bytes]) -> ZipFile:
    """Read the archive's directory, and check the sizes that it lists."""
    file_size = file.seek(0, os.SEEK_END)
    check_byte_count("its size", file_size, MAX_FILE_BYTES)
    reader = _DirectoryReader(file)
    archive = ZipFile(reader)
    reader.is_directory_read = True
    members = archive.infolist()
    # zipfile does not bound the output of a bzip2 or an LZMA block.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
        raise ValueError("a member has an unsupported compression method")
    expansion = sum(member.file_size for member in members) - file_size
    check_byte_count("its growth on decompression", expansion, MAX_EXPANSION_BYTES)
    return archive


def read_manifest_json(archive: ZipFile) -> Any:
    byte_count = archive.getinfo(_MANIFEST_NAME).file_size
    check_byte_count(_MANIFEST_NAME, byte_count, MAX_MANIFEST_BYTES)
    with archive.open(_MANIFEST_NAME) as member:
        content = member.read(byte_count)
    # Each value follows one of these characters, and takes up to 25 times its text once parsed.
    if sum(map(content.count, b"[{,:")) > MAX_MANIFEST_VALUE_COUNT:
        raise LimitError(
            f"{_MANIFEST_NAME} exceeds the limit of {MAX_MANIFEST_VALUE_COUNT:,} values"
        )
    return json.loads(content)


def read_array(archive: ZipFile, name: str) -> Array:
    """Read a float64 or an integer array whose header agrees with its member's size."""
    entry = archive.getinfo(f"{name}.npy")
    with archive.open(entry) as member:
        # np.save writes version 1.0 for these types, and its header is at most 64 KiB.
        if npy_format.read_magic(member) != (1, 0):
            raise ValueError(f"{entry.filename} is not in version 1.0 of the .npy format")
        shape, _, dtype = npy_format.read_array_header_1_0(member)
        if not (dtype == np.float64 or dtype.kind == "i"):
            raise ValueError(f"{entry.filename} has the unsupported dtype {dtype}")
        if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
            raise ValueError(f"the shape in {entry.filename} does not match its size")
        member.seek(0)
        return npy_format.read_array(member, allow_pickle=False)


class _DirectoryReader:
    """Limits the single read in which `ZipFile` loads a directory of whatever size is claimed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self.is_directory_read = False

    def read(self, byte_count: int = -1, /) -> bytes:
        if not self.is_directory_read:
            check_byte_count("its zip directory", byte_count, MAX_DIRECTORY_BYTES)
        return self._file.read(byte_count)
