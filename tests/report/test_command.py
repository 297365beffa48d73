"""``svmbench report`` on a real run."""

import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from typer.testing import CliRunner

import svmbench
from svmbench.cli import app
from svmbench.errors import InputError

REPORTS = ("results.csv", "report.md", "report.html")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    config = {
        "datasets": [{"builtin": "wine", "samples": [30, 60], "scale": "standard"}],
        "solvers": ["cvxopt", "quadprog"],
        "repeats": 1,
    }
    svmbench.run(config, out=folder)
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """A copy of the run without its reports."""
    return shutil.copytree(finished, tmp_path / "run", ignore=shutil.ignore_patterns(*REPORTS))


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


def test_it_rebuilds_what_the_run_wrote(finished, folder):
    shown = report(folder).stdout
    assert "4 of 4 trials certified" in shown
    assert pd.read_csv(folder / "results.csv")["status"].tolist() == ["certified"] * 4
    for name in REPORTS:
        assert (folder / name).read_bytes() == (finished / name).read_bytes()


def test_out_and_charts_leave_the_folder_alone(finished, folder, tmp_path):
    out, charts = tmp_path / "new" / "copy.md", tmp_path / "charts"
    report(folder, "--out", out, "--charts", charts, "--chart-format", "svg")
    assert out.read_bytes() == (finished / "report.md").read_bytes()
    assert "wine, rbf gamma=scale, C=1" in set(
        ElementTree.parse(charts / "time-against-size.svg").getroot().itertext()
    )
    assert not any((folder / name).exists() for name in REPORTS)


def test_a_format_asks_for_the_trend(folder):
    assert '"unit"' in report(folder, "--format", "github-action-benchmark").stdout


def test_bad_usage_names_the_remedy(folder, tmp_path):
    with pytest.raises(InputError, match=r"\.html, \.md or \.tex"):
        report(folder, "--out", tmp_path / "report.pdf")
    with pytest.raises(InputError, match="one run"):
        report(folder, folder, "--charts", tmp_path)
