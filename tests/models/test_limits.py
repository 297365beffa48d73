"""A model file beyond a limit is rejected before memory is allocated for it."""

import json
import os
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
import pandas as pd
import pytest

import svmbench
from svmbench.errors import InputError
from svmbench.models import archive

LOAD_WITH_MEMORY_LIMIT = """
import re, resource, sys
from pathlib import Path
from svmbench import InputError, load_model
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
try:
    load_model(sys.argv[1])
except InputError as error:
    print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1], error)
"""


def copy_model(source, path, members=None, compression=ZIP_STORED, **fields):
    """Copy a model file, replacing ``members`` and the manifest's ``fields``."""
    with ZipFile(source) as original, ZipFile(path, "w", compression) as copy:
        contents = {name: original.read(name) for name in original.namelist()}
        manifest = json.loads(contents["model.json"]) | fields
        contents["model.json"] = json.dumps(manifest, separators=(",", ":"))
        for name, content in (contents | (members or {})).items():
            copy.writestr(name, content)


def make_npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := BytesIO(), header)
    return file.getvalue()


def write_sparse_file(path, byte_count, ending=b""):
    with path.open("wb") as file:
        file.truncate(byte_count)
        file.seek(byte_count)
        file.write(ending)


def write_large_directory(source, path):
    end_record = struct.pack("<4s4H2LH", b"PK\5\6", 0, 0, 1, 1, 2**31, 0, 0)
    write_sparse_file(path, 2**31, end_record)


def write_invalid_column_names(source, path):
    table = {"names": [0] * (archive.MAX_MANIFEST_VALUE_COUNT - 1000)}
    copy_model(source, path, table=table)


def write_compressed_zeros(source, path):
    members = {"weights.npy": make_npy_header((1, 2**24)) + bytes(2**27)}
    copy_model(source, path, members, ZIP_DEFLATED)


CASES = {
    "large file": (lambda _, path: write_sparse_file(path, 17 * 2**30), "limit of 16 GiB"),
    "large non-model": (lambda _, path: write_sparse_file(path, 8 * 2**30), "not a zip file"),
    "endless device": (lambda _, path: path.symlink_to("/dev/zero"), "limit of 256 MiB"),
    "large directory": (write_large_directory, "zip directory exceeds the limit"),
    "compressed zeros": (write_compressed_zeros, "on decompression exceeds the limit"),
    "bzip2": (lambda *paths: copy_model(*paths, compression=ZIP_BZIP2), "compression method"),
    "long manifest": (lambda *paths: copy_model(*paths, scale="x" * 2**25), "limit of 32 MiB"),
    "many values": (lambda *paths: copy_model(*paths, classes=[{}] * 2**20), "2,000,000 values"),
    "invalid classes": (lambda *paths: copy_model(*paths, classes=[{}] * 990_000), "damaged"),
    "invalid column names": (write_invalid_column_names, "damaged"),
    "long label": (
        lambda *paths: copy_model(*paths, classes=["x" * 10**6, *range(1000)]),
        "labels exceeds the limit",
    ),
    "large width": (lambda *paths: copy_model(*paths, width=10**12), "do not fit together"),
    "large shape": (
        lambda *paths: copy_model(*paths, {"weights.npy": make_npy_header((10**6, 10**6))}),
        "does not match its size",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files, RLIMIT_DATA and /proc")
@pytest.mark.parametrize("case", CASES)
def test_oversize_file_is_rejected_in_little_memory(case, churn, tmp_path):
    write_file, expected_message = CASES[case]
    write_file(churn.path, path := tmp_path / "oversize.model")
    command = [sys.executable, "-c", LOAD_WITH_MEMORY_LIMIT, path]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    path.unlink()
    assert expected_message in output
    assert int(output.split()[0]) < 500 * 1024


def test_compressed_copy_opens(churn, tmp_path):
    copy_model(churn.path, tmp_path / "copy", compression=ZIP_DEFLATED)
    actual = svmbench.load_model(tmp_path / "copy").predict(churn.raw)
    assert actual.tolist() == churn.predictions.tolist()


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_model_passes_through_pipe(churn, tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as executor:
        executor.submit(svmbench.save_model, svmbench.load_model(churn.path), path)
        actual = svmbench.load_model(path).predict(churn.raw)
    assert actual.tolist() == churn.predictions.tolist()


@pytest.mark.parametrize(
    "limit_name", ["MAX_FILE_BYTES", "MAX_MANIFEST_BYTES", "MAX_MANIFEST_VALUE_COUNT"]
)
def test_model_beyond_limit_is_not_saved(limit_name, churn, tmp_path, monkeypatch):
    model = svmbench.load_model(churn.path)
    (path := tmp_path / "model").write_text("old")
    monkeypatch.setattr(archive, limit_name, 10)
    with pytest.raises(InputError, match=r"cannot hold this model.*exceeds the limit"):
        svmbench.save_model(model, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_model_with_many_named_columns_is_saved(tmp_path):
    X = pd.DataFrame(np.eye(4, 100_000)).add_prefix("feature ")
    estimator = svmbench.SVC(kernel="linear").fit(X, [0, 1, 0, 1])
    svmbench.save_model(estimator, tmp_path / "model")
    assert svmbench.load_model(tmp_path / "model").recipe.roles.names[-1] == "feature 99999"
