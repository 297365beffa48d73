"""The registry, users' own solvers, and the command that lists them."""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import svmbench
from svmbench import InputError, Request, formulate
from svmbench.cli.solvers import solvers
from svmbench.errors import UnavailableError
from svmbench.solvers import registry

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
QP = formulate([[1, 1], [3, 3]], [-1, 1], kernel="linear")


def test_a_function_gets_its_options(plugin):
    reference = plugin("def solve(qp, tolerance, value=0.0): return [value, value]")
    assert svmbench.solve(QP, reference, options={"value": 0.25}).converged
    with pytest.raises(InputError, match="Did you mean 'value'"):
        svmbench.solve(QP, reference, options={"valeu": 0.25})


def test_a_function_with_open_keywords_takes_any_option(plugin):
    reference = plugin("def solve(qp, tolerance, **given): return [given['any']] * 2")
    assert svmbench.solve(QP, reference, options={"any": 0.25}).converged


def test_a_function_gets_a_number_under_the_default_tolerance(plugin):
    solver = registry.create_solver(plugin("def solve(qp, tolerance): return [tolerance] * 2"))
    assert solver.solve(QP, Request(None)).alpha == [1e-3, 1e-3]


def test_a_file_can_import_the_modules_beside_it(plugin, tmp_path):
    (tmp_path / "beside_the_plugin.py").write_text("def solve(qp, tolerance): return [0.25] * 2")
    assert svmbench.solve(QP, plugin("from beside_the_plugin import solve")).converged


@pytest.mark.parametrize(
    "source",
    [
        "import core\ndef solve(qp, tolerance): return core.ALPHA",
        "def solve(qp, tolerance):\n    import core\n    return core.ALPHA",
        "import importlib, svmbench\nclass solve(svmbench.Solver):\n    def solve(self, *_):\n"
        "        return svmbench.Solution(importlib.import_module('core').ALPHA)",
    ],
)
def test_plugins_and_their_caller_each_get_their_own_helper(tmp_path, monkeypatch, source):
    for name, alpha in {"right": 0.25, "wrong": 0.0, "caller": 0.5}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "core.py").write_text(f"ALPHA = [{alpha}] * 2")
        (tmp_path / name / "mine.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path / "caller")
    monkeypatch.setitem(sys.modules, "core", None)  # so that it is gone after the test
    del sys.modules["core"]
    path = list(sys.path)
    for _ in range(2):  # before the caller has imported its own, and after
        pair = [registry.create_solver(f"{tmp_path}/{n}/mine.py:solve") for n in ("right", "wrong")]
        assert [one.solve(QP, Request(1e-6)).alpha[0] for one in pair * 2] == [0.25, 0.0] * 2
        assert import_module("core").ALPHA[0] == 0.5
    assert sys.path == path


def test_a_file_named_after_a_library_imports_the_library(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "quadprog", raising=False)
    source = "def solve(qp, tolerance):\n    from quadprog import solve_qp\n    return [0.25] * 2"
    (tmp_path / "quadprog.py").write_text(source)
    assert svmbench.solve(QP, f"{tmp_path}/quadprog.py:solve").converged


def test_a_class_by_file_or_by_module():
    pairs = EXAMPLES / "svmbench-pairs" / "svmbench_pairs.py"
    assert svmbench.solve(QP, f"{pairs}:Pairs").converged
    assert svmbench.solve(QP, "svmbench.solvers.adapters.osqp:Osqp").converged


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def other(): ...", "defines no 'solve'"),
        ("solve = 3", "must be a function"),
        ("class solve: ...", "must be a function"),
        ("def solve(qp): ...", "must be a function"),
        ("import svmbench\nclass solve(svmbench.Solver): ...", "must define solve"),
        ("raise SystemExit", "SystemExit"),
        ("def solve(:", "SyntaxError"),
        ("import a_module_that_is_missing", "ModuleNotFoundError"),
    ],
)
def test_a_broken_plugin_is_bad_input(plugin, tmp_path, source, words):
    with pytest.raises(InputError, match=words) as raised:
        registry.create_solver(plugin(source))
    assert str(tmp_path) not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cvxopts", "Did you mean 'cvxopt'"),
        ("gone.py:solve", "Cannot load"),
        ("a.b:c", "Cannot load"),
    ],
)
def test_an_unknown_solver_is_bad_input(name, words):
    with pytest.raises(InputError, match=words):
        registry.create_solver(name)


def test_a_missing_back_end_comes_with_its_install_command(monkeypatch, capsys):
    installed = registry.package_version
    monkeypatch.setattr(
        registry, "package_version", lambda p: None if p == "piqp" else installed(p)
    )
    with pytest.raises(UnavailableError, match="pip install piqp qpsolvers"):
        svmbench.solve(QP, "piqp")
    solvers()
    assert "not installed; run: pip install piqp qpsolvers" in capsys.readouterr().out


def test_the_command_lists_every_solver(capsys):
    import cvxopt

    solvers(as_json=True)
    listed = {entry["name"]: entry for entry in json.loads(capsys.readouterr().out)}
    assert list(listed) == registry.solver_names()
    assert listed["cvxopt"]["version"] == cvxopt.__version__
    assert listed["smo"]["version"] == svmbench.__version__
    assert [name for name in listed if "GPL" in listed[name]["licence"]] == ["cvxopt", "quadprog"]
    assert "LicenseRef-Intel" in listed["sklearnex"]["licence"]
    solvers()
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if not line.startswith(" ")] == list(listed)
    assert max(map(len, lines)) <= 100


def test_the_example_package_works_through_its_entry_point(tmp_path):
    pytest.importorskip("hatchling")
    pytest.importorskip("pip")
    source = shutil.copytree(EXAMPLES / "svmbench-pairs", tmp_path / "source")
    site = tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
    subprocess.run([*pip, "install", *offline, "--target", site, source], check=True)
    broken = site / "broken-1.dist-info"
    broken.mkdir()
    (broken / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (broken / "entry_points.txt").write_text("[svmbench.solvers]\nbroken = gone:Solver\n")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (site, ROOT)))}
        return subprocess.check_output([sys.executable, *arguments], env=environment, cwd=tmp_path)

    listed = {e["name"]: e for e in json.loads(python("-m", "svmbench", "solvers", "--json"))}
    assert (listed["pairs"]["installed"], listed["pairs"]["licence"]) == (True, "BSD-3-Clause")
    assert "No module named 'gone'" in listed["broken"]["error"]
    python("-c", (source / "test_pairs.py").read_text("utf-8") + "test_contract()")


@pytest.mark.parametrize(
    "name",
    [
        "slsqp.py",
        *(f"svmbench-pairs/{f}" for f in ("svmbench_pairs.py", "pyproject.toml", "test_pairs.py")),
    ],
)
def test_the_manual_shows_the_examples_as_they_are(name):
    page = (ROOT / "docs" / "adding-a-solver.md").read_text("utf-8")
    assert (EXAMPLES / name).read_text("utf-8") in page
