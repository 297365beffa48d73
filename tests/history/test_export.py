"""A checkout has the commit's files, whatever kind of clone the user has."""

import os
import shutil
import subprocess

import pytest

from svmbench.errors import InputError
from svmbench.history.checkout import Project
from tests.repositories import Repo

CONFIG = "datasets: [{path: data.csv}]\nsolvers: [sklearn]\n"
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")


@pytest.fixture(autouse=True)
def _isolate_git_config(tmp_path, monkeypatch):
    (tmp_path / "gitconfig").write_text('[protocol "file"]\nallow = always\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def commit_versions(repo, count=3):
    for version in range(count):
        files = {"data.csv": f"data {version}", "src/code.txt": f"code {version}"}
        repo.commit(f"Version {version}", {"ci.yaml": CONFIG, **files})


def clone_repository(upstream, *options):
    path = upstream.root.with_name(f"clone of {upstream.root.name}")
    upstream.git("config", "uploadpack.allowFilter", "true")
    upstream.git("clone", *options, upstream.root.as_uri(), path)
    return Repo(path)


@pytest.fixture
def run_in_checkout(tmp_path):
    """Returns what a shell command prints as the set-up of a revision."""

    def run_command(repo, revision, command="cat data.csv src/code.txt"):
        output_path = tmp_path / "output"
        project = Project(repo.root / "ci.yaml", f"({command}) > '{output_path}'")
        with project.at(project.repository.commit(revision)):
            return output_path.read_text().strip()

    return run_command


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--filter=blob:none"],
        ["--filter=tree:0"],
        ["--depth=2"],
        ["--filter=blob:none", "--sparse"],
    ],
    ids=" ".join,
)
def test_every_kind_of_clone_gives_the_files_and_tags(repo, run_in_checkout, options):
    commit_versions(repo)
    repo.git("tag", "--annotate", "--message=Release", "v1", "HEAD~")
    clone = clone_repository(repo, *options)
    index = (clone.root / ".git" / "index").read_bytes()
    command = "cat data.csv src/code.txt && git describe --dirty && git log --format=%s"
    assert run_in_checkout(clone, "HEAD~", command).startswith("data 1code 1v1\nVersion 1")
    assert (clone.root / ".git" / "index").read_bytes() == index


def test_a_shallow_clone_gives_a_remote_branch_and_names_missing_history(repo, run_in_checkout):
    commit_versions(repo)
    repo.git("branch", "older", "HEAD~2")
    clone = clone_repository(repo, "--depth=1", "--no-single-branch")
    assert run_in_checkout(clone, "origin/older") == "data 0code 0"
    with pytest.raises(InputError, match="git fetch --unshallow"):
        Project(clone.root / "ci.yaml").repository.between("origin/older", "HEAD")


def test_a_linked_worktree_of_a_sha256_repository(tmp_path, run_in_checkout):
    subprocess.run(["git", "init", "-q", "--object-format=sha256", tmp_path / "main"], check=True)
    commit_versions(repo := Repo(tmp_path / "main"))
    repo.git("worktree", "add", "--detach", tmp_path / "linked")
    repo.root = tmp_path / "linked"
    assert (
        run_in_checkout(repo, "HEAD~", "cat data.csv; git log -1 --format=%s") == "data 1Version 1"
    )


def test_a_partial_clone_without_its_remote_stops(repo, run_in_checkout):
    commit_versions(repo)
    clone = clone_repository(repo, "--filter=blob:none")
    shutil.rmtree(repo.root)
    with pytest.raises(InputError, match=r"(?s)Cannot check out \w+ \(Version 1\).*promisor"):
        run_in_checkout(clone, "HEAD~")


def test_a_repository_of_another_owner_needs_only_safe_directory(repo, run_in_checkout):
    if os.name == "nt" or os.geteuid():
        pytest.skip("needs root, to change the owner")
    commit_versions(repo)
    for path in (repo.root, *repo.root.rglob("*")):
        os.chown(path, 4321, -1)
    with pytest.raises(InputError, match=r"safe\.directory"):
        run_in_checkout(repo, "HEAD~")
    repo.git("config", "--global", "safe.directory", repo.root)
    assert run_in_checkout(repo, "HEAD~") == "data 1code 1"


@pytest.fixture
def lfs_upstream(repo):
    repo.git("lfs", "install")
    repo.git("lfs", "track", "*.csv", "*.txt")
    commit_versions(repo)
    return repo


@needs_lfs
def test_lfs_files_are_downloaded_or_the_cause_is_named(lfs_upstream, run_in_checkout):
    clone = clone_repository(lfs_upstream)
    assert run_in_checkout(clone, "HEAD~") == "data 1code 1"
    shutil.rmtree(lfs_upstream.root)
    with pytest.raises(InputError, match=r"(?s)Cannot check out.*data\.csv.*lfs"):
        run_in_checkout(clone, "HEAD~2")


@needs_lfs
def test_with_lfs_downloads_off_only_pulled_files_are_downloaded(lfs_upstream, run_in_checkout):
    lfs_upstream.git("lfs", "install", "--skip-smudge", "--force")
    clone = clone_repository(lfs_upstream)
    clone.git("lfs", "pull", "--include=data.csv")
    assert run_in_checkout(clone, "HEAD~").startswith("data 1version https://git-lfs")


@pytest.fixture
def superproject(repo, tmp_path):
    """Its commits record versions 0 and 2 of the submodule ``vendor/library``."""
    commit_versions(library := Repo(tmp_path / "library"))
    repo.git("submodule", "add", library.root.as_uri(), "vendor/library")
    for revision in ("main~2", "main"):
        repo.git("-C", "vendor/library", "checkout", "--detach", revision)
        repo.commit("Update the library", {"ci.yaml": CONFIG})
    return repo


@pytest.mark.parametrize(
    "options",
    [["--recurse-submodules"], ["--recurse-submodules", "--shallow-submodules"], []],
    ids=" ".join,
)
def test_a_submodule_is_at_the_recorded_commit(superproject, run_in_checkout, options):
    clone = clone_repository(superproject, *options)
    command = "cat vendor/library/data.csv || echo empty"
    assert run_in_checkout(clone, "HEAD~", command) == ("data 0" if options else "empty")
    command = f"git submodule --quiet update --init && {command}"
    assert run_in_checkout(clone, "HEAD~", command) == "data 0"


def test_a_submodule_that_was_removed_since_is_checked_out(superproject, run_in_checkout):
    superproject.git("rm", "vendor/library")
    superproject.commit("Remove the library")
    assert run_in_checkout(superproject, "HEAD~2", "cat vendor/library/data.csv") == "data 0"


def test_a_submodule_commit_that_cannot_be_fetched_stops(superproject, run_in_checkout, tmp_path):
    clone = clone_repository(superproject, "--recurse-submodules", "--shallow-submodules")
    shutil.rmtree(tmp_path / "library")
    with pytest.raises(InputError, match="In the submodule vendor/library: git"):
        run_in_checkout(clone, "HEAD~")
