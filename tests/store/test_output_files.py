"""Writing over existing files, symbolic links, pipes and devices."""

import os
import stat
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.errors import InputError
from svmbench.store.files import stage_output, write_atomically, write_output

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and pipes")

RUN_DIRECTORY = Path(__file__).parents[1] / "stored_data" / "release_0_2" / "run"
COMMANDS = {
    "out.model": ["solve", "data.npz", "--solver", "cvxopt", "--save"],
    "out.svg": ["solve", "data.npz", "--solver", "cvxopt", "--plot"],
    "out.csv": ["predict", "input.model", "data.npz", "--out"],
    "out.libsvm": ["export", "input.model", "--format", "libsvm", "--out"],
    "out.mat": ["formulate", "data.npz", "--out"],
    "out.svm": ["formulate", "data.npz", "--out"],
    "out.md": ["report", RUN_DIRECTORY, "--out"],
    "out.txt": ["report", RUN_DIRECTORY, "--format", "text", "--out"],
}


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).normal(size=(20, 2))
    y = (X[:, 0] > 0).astype(int)
    np.savez("data.npz", X=X, y=y)
    svmbench.save_model(svmbench.SVC(solver="cvxopt").fit(X, y), "input.model")


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def create_file(path, mode=0o644):
    path.write_text("old")
    path.chmod(mode)
    return path


@pytest.mark.parametrize("name", COMMANDS)
def test_command_follows_link_and_keeps_mode(name, input_files, tmp_path):
    target = create_file(tmp_path / "target", 0o640)
    Path(name).symlink_to("target")
    run_command(*COMMANDS[name], name)
    assert Path(name).is_symlink()
    assert get_mode(target) == 0o640
    assert target.stat().st_size > 20


@pytest.mark.parametrize("name", COMMANDS)
def test_command_writes_into_pipe(name, input_files):
    run_command(*COMMANDS[name], name)
    expected_size = Path(name).stat().st_size
    Path(name).unlink()
    os.mkfifo(name)
    with ThreadPoolExecutor(1) as executor:
        content = executor.submit(Path(name).read_bytes)
        with Path(name).open("wb"):  # ends the read even if the command never opens the pipe
            run_command(*COMMANDS[name], name)
    assert Path(name).is_fifo()
    assert len(content.result()) == pytest.approx(expected_size, rel=0.01)


@pytest.mark.parametrize("name", COMMANDS)
def test_command_rejects_read_only_file(name, input_files):
    path = create_file(Path(name), 0o444)
    with pytest.raises(InputError, match="it is read-only"):
        run_command(*COMMANDS[name], name)
    assert path.read_text() == "old"


def test_dev_stdout_appends_to_redirected_file(input_files):
    log_path = create_file(Path("log"))
    for name in ("out.csv", "out.libsvm"):
        run_command(*COMMANDS[name], name)
        with log_path.open("ab") as log:
            command = [sys.executable, "-m", "svmbench", *COMMANDS[name], "/dev/stdout"]
            subprocess.run(command, stdout=log, check=True)
    expected = b"old" + Path("out.csv").read_bytes() + Path("out.libsvm").read_bytes()
    assert log_path.read_bytes() == expected


def test_terminal_device_is_written_into():
    controller, terminal = os.openpty()
    with os.fdopen(controller, "rb", buffering=0) as reader, os.fdopen(terminal, "wb"):
        write_output(path := Path(os.ttyname(terminal)), "new")
        assert path.is_char_device()
        assert reader.read(3) == b"new"


def test_export_to_pipe_needs_rows_out(input_files):
    os.mkfifo("pipe")
    with pytest.raises(InputError, match="needs --rows-out"):
        run_command(*COMMANDS["out.libsvm"], "pipe", "--rows", "data.npz")


@pytest.mark.parametrize("write", [write_output, write_atomically])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o755])
def test_overwrite_keeps_mode(write, mode, tmp_path):
    write(path := create_file(tmp_path / "file", mode), "new")
    assert (path.read_text(), get_mode(path)) == ("new", mode)


def test_new_file_has_default_mode_and_any_valid_name(tmp_path):
    write_output(path := tmp_path / ("n" * 255), "new")
    assert get_mode(path) == 0o644


def test_temporary_file_is_private_and_removed_after_error(tmp_path):
    path = create_file(tmp_path / "file", 0o640)
    with pytest.raises(KeyboardInterrupt), stage_output(path) as temporary_path:
        assert get_mode(temporary_path) == 0o600
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_overwrite_keeps_owner_and_group(tmp_path, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can change a file's owner")
    os.chown(path := create_file(tmp_path / "file", 0o664), 1234, 5678)
    write_output(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid, get_mode(path)) == (1234, 5678, 0o664)

    def deny_chown(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "chown", deny_chown)
    write_output(path, "new")
    assert get_mode(path) == 0o644


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux ACLs")
def test_overwrite_keeps_acl_and_inherits_none(tmp_path):
    # Tags from linux/posix_acl.h: owner, named user, group, mask, others.
    entries = (1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    with_acl, without_acl = (create_file(tmp_path / name, 0o640) for name in "ab")
    try:
        os.setxattr(with_acl, "system.posix_acl_access", acl)
    except OSError:
        pytest.skip("the file system has no ACLs")
    write_output(with_acl, "new")
    assert os.getxattr(with_acl, "system.posix_acl_access") == acl
    os.setxattr(tmp_path, "system.posix_acl_default", acl)
    write_output(without_acl, "new")
    assert "system.posix_acl_access" not in os.listxattr(without_acl)


def test_dangling_link_creates_its_target(tmp_path):
    (link := tmp_path / "link").symlink_to("target")
    write_output(link, "new")
    assert link.is_symlink() and (tmp_path / "target").read_text() == "new"


@pytest.mark.parametrize(
    ("target", "cause"),
    [("link", "symbolic links"), ("absent/file", "missing"), (".", "directory")],
)
def test_unusable_link_is_rejected(target, cause, tmp_path):
    (link := tmp_path / "link").symlink_to(target)
    with pytest.raises(InputError, match=cause):
        write_output(link, "new")


def test_generated_name_does_not_follow_link(tmp_path):
    run_command("report", RUN_DIRECTORY, "--tables", directory := tmp_path / "tables")
    path, target = next(directory.iterdir()), create_file(tmp_path / "target")
    expected = path.read_text()
    path.unlink()
    path.symlink_to(target)
    run_command("report", RUN_DIRECTORY, "--tables", directory)
    assert (path.read_text(), target.read_text()) == (expected, "old")
