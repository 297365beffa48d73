"""A checkout runs the commit's own code however the project is installed, or stops."""

import os
import site
import subprocess
import sys
import venv
from importlib.util import find_spec

import pytest

from svmbench.errors import InputError
from svmbench.history.checkout import BrokenCommit, Project
from svmbench.store import open_run

needs_pip = pytest.mark.skipif(
    not (find_spec("pip") and find_spec("setuptools")), reason="needs pip and setuptools"
)
PIP_INSTALL = "pip install --quiet --no-deps --no-index --no-build-isolation"
PROGRAM = "import sys; print('iterations:', {0}); open(sys.argv[2], 'w').write('0 ' * 20)\n"


def format_config(*solvers):
    header = "datasets: [{builtin: moons, samples: 20}]\ntolerance: default\nrepeats: 1\n"
    return f"{header}solvers: [{', '.join(solvers)}]\n"


def format_solver(version):
    """The solver reports ``version`` as its iteration count."""
    return (
        "from svmbench.solvers.interface import Solution\n"
        f"def solve(qp, tolerance): return Solution(0 * qp.q, iterations={version})\n"
    )


def format_project(name, settings=""):
    return (
        '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"\n'
        f'[project]\nname = "{name}"\nversion = "1"\n{settings}'
    )


def run_revision(repo, revision="HEAD", setup=None):
    project = Project(repo.root / "ci.yaml", setup)
    with project.at(project.repository.commit(revision)) as checkout:
        return checkout.run().frame.iterations.tolist()


@pytest.fixture
def run_as_user(repo):
    """Runs a shell command in a virtual environment in the repository, which sees this one."""
    home = repo.root / ".venv"
    venv.create(home, symlinks=True)
    (home / ".gitignore").write_text("*")
    pth_line = f"import site; list(map(site.addsitedir, {site.getsitepackages()!r}))\n"
    (next(home.glob("lib/*/site-packages")) / "parent.pth").write_text(pth_line)
    variables = os.environ | {"PATH": f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def run_command(command, expected_status=0):
        result = subprocess.run(
            f"python -P -m {command}",
            shell=True,
            cwd=repo.root,
            env=variables,
            capture_output=True,
            text=True,
        )
        assert result.returncode == expected_status, result.stderr
        return result.stderr

    return run_command


def read_history(repo, commit):
    return open_run(repo.root / "results" / "history" / commit[:12]).frame.iterations.tolist()


@needs_pip
def test_editable_installs_of_every_layout_run_the_commit(repo, run_as_user):
    def create_sources(version):
        paths = (
            *("a/flat/core.py", "b/src/nested/core.py", "c/company/part/core.py"),
            *("d/single.py", "strict/src/linked/core.py"),
        )
        program = "def main():\n    " + PROGRAM.format(version)
        return dict.fromkeys(paths, format_solver(version)) | {"a/flat/cli.py": program}

    solvers = (
        *("'flat.core:solve'", "'nested.core:solve'", "'company.part.core:solve'"),
        *("'single:solve'", "'linked.core:solve'"),
        "{command: [flat-cli, '{train}', '{answer}']}",
        "{label: isolated, command: [python, -I, -c, 'import flat.cli; flat.cli.main()', "
        "'{train}', '{answer}']}",
    )
    files = {
        "ci.yaml": format_config(*solvers),
        "a/pyproject.toml": format_project("flat", 'scripts = {flat-cli = "flat.cli:main"}'),
        "b/pyproject.toml": format_project("nested"),
        "c/pyproject.toml": format_project(
            "part", '[tool.setuptools]\npackages = ["company.part"]'
        ),
        "d/pyproject.toml": format_project("single"),
        "strict/pyproject.toml": format_project("linked"),
    }
    packages = "a/flat", "b/src/nested", "c/company/part", "strict/src/linked"
    files |= {f"{package}/__init__.py": "" for package in packages}
    commit = repo.commit("Start", files | create_sources(1))
    repo.commit("Go on", create_sources(2))
    run_as_user(f"{PIP_INSTALL} -e a -e b -e c -e d")
    run_as_user(f"{PIP_INSTALL} -e strict --config-settings editable_mode=strict")
    run_as_user("svmbench history ci.yaml --commits HEAD~..HEAD~")
    assert read_history(repo, commit) == [1] * len(solvers)


@needs_pip
def test_a_module_that_only_the_working_tree_has_does_not_import(repo, run_as_user):
    files = {"python/pyproject.toml": format_project("mine"), "python/mine/__init__.py": ""}
    repo.commit("Start", files | {"ci.yaml": format_config("'mine.new:solve'")})
    (repo.root / "python/mine/new.py").write_text(format_solver(2))
    run_as_user(f"{PIP_INSTALL} -e python")
    assert "No module named 'mine.new'" in run_as_user(
        "svmbench history ci.yaml --commits HEAD..", 2
    )


@needs_pip
def test_an_installed_copy_stops_the_run_until_the_setup_replaces_it(repo, run_as_user):
    files = {"python/pyproject.toml": format_project("mine"), "python/mine.py": format_solver(1)}
    commit = repo.commit("Start", files | {"ci.yaml": format_config("'mine:solve'")})
    (repo.root / "python/mine.py").write_text(format_solver(2))
    run_as_user(f"{PIP_INSTALL} ./python")
    command = "svmbench history ci.yaml --commits HEAD.."
    for options in ("", "--setup true"):
        assert '--setup "pip install ./python"' in run_as_user(f"{command} {options}", 2)
    run_as_user(f"{command} --setup '{PIP_INSTALL} ./python'")
    assert read_history(repo, commit) == [1]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import runpy; runpy.run_path(ROOT + '/helper.py')", "helper.py"),
        ("import runpy; runpy.run_path('link.py')", "helper.py"),
        ("import subprocess; subprocess.run([ROOT + '/tool'])", "tool"),
        ("open(ROOT + '/settings.txt').close()", "settings.txt"),
    ],
)
def test_any_other_use_of_the_working_tree_stops_the_run(repo, statement, name):
    (repo.root / "link.py").symlink_to(repo.root / "helper.py")
    source = f"ROOT = {str(repo.root)!r}\n{statement}\n{format_solver(1)}"
    files = {"mine.py": source, "helper.py": "", "settings.txt": "committed"}
    repo.commit("Start", files | {"ci.yaml": format_config("mine.py:solve")})
    (repo.root / "settings.txt").write_text("edited")
    (repo.root / "tool").write_text("#!/bin/sh\n")
    (repo.root / "tool").chmod(0o755)
    with pytest.raises(InputError, match=f"used {name} of the working tree"):
        run_revision(repo)


def test_a_script_that_a_wrapper_takes_from_the_working_tree_stops_the_run(repo):
    files = {
        "ci.yaml": format_config("{command: [sh, wrapper.sh, '{train}', '{answer}']}"),
        "wrapper.sh": f'. "{repo.root.parent}/link/inner.sh"',
        "inner.sh": "echo committed",
    }
    repo.commit("Start", files)
    (repo.root.parent / "link").symlink_to(repo.root)
    (repo.root / "inner.sh").write_text("echo edited")
    with pytest.raises(InputError, match=r"used inner\.sh of the working tree"):
        run_revision(repo)


def test_untracked_data_and_caches_in_the_working_tree_may_be_read(repo, monkeypatch):
    source = f"open({str(repo.root / 'table.txt')!r}).close()\n{format_solver(1)}"
    repo.commit("Start", {"mine.py": source, "ci.yaml": format_config("mine.py:solve")})
    (repo.root / "table.txt").write_text("untracked")
    (repo.root / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(repo.root / "temporary"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(repo.root / ".cache"))
    assert run_revision(repo) == [1]


def test_a_build_directory_on_path_is_the_checkouts(repo, monkeypatch):
    build = "mkdir build && cp solver.in build/my-solver && chmod +x build/my-solver"
    config = format_config("{command: [my-solver, '{train}', '{answer}']}")
    for version in (1, 2):
        source = f"#!{sys.executable}\n{PROGRAM.format(version)}"
        repo.commit("Change the program", {"ci.yaml": config, "solver.in": source})
    subprocess.run(build, shell=True, cwd=repo.root, check=True)
    monkeypatch.setenv("PATH", str(repo.root / "build"), prepend=os.pathsep)
    assert run_revision(repo, "HEAD~", build) == [1]
    with pytest.raises(BrokenCommit, match="Cannot find the program my-solver"):
        run_revision(repo, "HEAD~")


def test_two_checkouts_run_their_own_commits_side_by_side(repo, monkeypatch):
    for version in (1, 2):
        files = {"ci.yaml": format_config("'mine:solve'"), "src/mine.py": format_solver(version)}
        repo.commit("Change the solver", files)
    monkeypatch.syspath_prepend(repo.root / "src")
    project = Project(repo.root / "ci.yaml")
    old_commit, new_commit = project.repository.between("HEAD~", "HEAD")
    with project.at(old_commit) as old, project.at(new_commit) as new:
        assert [checkout.run().frame.iterations[0] for checkout in (old, new)] == [1, 2]


def test_a_verbose_setup_takes_no_disk_and_its_end_is_shown(repo):
    script = (
        "import os, sys\n"
        "for _ in range(100): os.write(1, b'compiling\\n' * 10**5)\n"
        "sys.exit(f'The log has {os.fstat(1).st_size // 2**20} MiB')\n"
    )
    repo.commit("Start", {"ci.yaml": format_config("sklearn"), "build.py": script})
    with pytest.raises(
        BrokenCommit, match=r"exited with 1\. compiling compiling The log has 0 MiB"
    ):
        run_revision(repo, setup="python build.py")
