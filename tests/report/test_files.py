import json
import math
import random
import re
from itertools import product
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from svmbench.errors import InputError
from svmbench.presentation.export import save_chart
from svmbench.report.files import write_reports
from svmbench.report.markdown import markdown_report
from svmbench.report.summary import Summary
from svmbench.report.terminal import print_summary, terminal_summary
from svmbench.report.webpage import run_charts
from svmbench.status import Status
from tests.synthetic_runs import sweep_rows, trial


def charts_of(run):
    return {chart.name: chart for chart in run_charts(Summary(run))}


def test_a_sweep_fits_one_screen(run_of):
    lines = terminal_summary(Summary(run_of(sweep_rows(12)))).splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 100
    assert any(line.startswith("smo and auto tie for first") for line in lines)
    assert any("timeout, 4 trials: quadprog (2) and cvxpy (2), on breast" in one for one in lines)


def test_the_summary_ends_with_where_the_reports_are(run_of, capsys):
    run = run_of(sweep_rows(1))
    print_summary(run)
    assert "report.html" not in capsys.readouterr().out
    write_reports(run)
    print_summary(run)
    last = capsys.readouterr().out.splitlines()[-1]
    assert last == f"Reports in …/{run.folder.name}: results.csv, report.md and report.html"


def test_a_huge_run_with_long_names_stays_short(run_of):
    rows = [
        trial(f"{'解' * 60}{s}", "p", 1.0 + s, threads=threads)
        | ({"status": "error", "message": chr(65 + s) * 500} if s % 3 == 2 else {})
        for s in range(30)
        for threads in range(1, 8)
    ]
    lines = terminal_summary(Summary(run_of(rows))).splitlines()
    assert len(lines) <= 50
    assert max(map(cell_len, lines)) <= 100


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([], "No trial has finished yet."),
        ([trial("a", "p", status="not_separable")], "Use a finite C."),
        ([trial("a", "p", status="unavailable")], "No solver could start on any problem."),
        ([trial("a", "p", status="crashed")], "No solver certified any problem."),
        ([trial("a", "p", 1.0), trial("b", "q", 1.0)], "from every solver yet."),
        ([trial("a", "p", 1.0, tolerance="default")], "a, the only solver, certified the one"),
    ],
)
def test_every_format_explains_a_run_with_no_contest(run_of, rows, headline):
    run = run_of(rows)
    write_reports(run)
    assert headline in terminal_summary(Summary(run))
    assert headline in (run.folder / "report.md").read_text(encoding="utf-8")
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert headline in page
    assert "<figure" not in page
    assert len(pd.read_csv(run.folder / "results.csv")) == len(rows)


def test_names_and_messages_stay_text_in_the_terminal_and_markdown(markup_run):
    summary = Summary(markup_run)
    shown = terminal_summary(summary)
    assert "\x1b" not in shown
    assert "[red]*b*|`c`" in shown
    rendered = MarkdownIt("commonmark").enable("table").render(markdown_report(summary))
    structure = {"h1", "h2", "p", "ul", "li", "strong", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", rendered)) == structure
    assert "[red]*b*|`c` [l](http://x.invalid)" in rendered


def test_a_chart_with_nothing_to_show_is_left_out(run_of):
    exact = {"sv_jaccard": 1, "prediction_agreement": 1}
    one_problem = [row | exact for row in sweep_rows(1, solvers=3)]
    assert list(charts_of(run_of(one_problem))) == ["ranking", "time-against-gap", "feasibility"]


def test_growth_is_fitted_to_the_certified_samples_of_one_problem(run_of):
    rows = [
        trial("a", f"d, n={n}, rbf gamma={gamma}", scale * n**power, n_samples=n, gamma=1 / n)
        for gamma, scale, power in (("scale", 1e-6, 2), ("0.1", 1e-3, 1))
        for n in (100, 200, 400)
    ]
    rows[2] |= {"status": "inaccurate", "time_s": 1e-3}
    views = charts_of(run_of(rows))["time-against-size"].views
    assert {view.label: view.spec["encoding"]["color"]["scale"]["domain"] for view in views} == {
        "d, rbf gamma=scale": ["a  n^2.0"],
        "d, rbf gamma=0.1": ["a  n^1.0"],
    }


def test_each_solver_keeps_one_colour_of_its_own(run_of):
    seen = set()
    for chart in charts_of(run_of(sweep_rows(12))).values():
        for view in chart.views:
            for layer in (view.spec, *view.spec.get("layer", ())):
                if scale := layer.get("encoding", {}).get("color", {}).get("scale"):
                    solvers = [label.split()[0] for label in scale["domain"]]
                    seen |= set(zip(solvers, scale["range"], strict=True))
    assert len(seen) == len(dict(seen)) == len(set(dict(seen).values())) == 8


def test_an_svg_has_names_as_text(markup_run, tmp_path):
    save_chart(charts_of(markup_run)["profile"].views[0].spec, tmp_path / "new" / "profile.svg")
    drawing = ElementTree.parse(tmp_path / "new" / "profile.svg").getroot()
    texts = list(drawing.itertext())
    assert "Performance profile" in texts
    assert any(text.startswith("</script><img") for text in texts)


@pytest.mark.parametrize(
    ("name", "remedy"), [("a.gif", ".png"), ("file/a.svg", "another directory")]
)
def test_a_chart_that_cannot_be_saved_says_why(run_of, tmp_path, name, remedy):
    (tmp_path / "file").touch()
    spec = charts_of(run_of(sweep_rows(1)))["ranking"].views[0].spec
    with pytest.raises(InputError, match=remedy):
        save_chart(spec, tmp_path / name)


def test_a_png_needs_no_browser(run_of, tmp_path):
    save_chart(charts_of(run_of(sweep_rows(1)))["ranking"].views[0].spec, tmp_path / "a.PNG")
    image = (tmp_path / "a.PNG").read_bytes()
    assert image.startswith(b"\x89PNG")
    assert int.from_bytes(image[16:20]) == 2 * 720


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_outcomes_gives_a_page_of_strict_json_with_every_trial(run_of, seed):
    choose = random.Random(seed).choice
    rows = []
    for solver, n, kernel, tolerance in product(
        ("Problem", "Solver", "1"), (10, 20), ("linear", "rbf"), (1e-6, "default")
    ):
        status = choose([*Status, *[Status.CERTIFIED] * 3 * seed])
        row = trial(solver, f"d, n={n}, {kernel}", status=str(status), tolerance=tolerance)
        row |= {"n_samples": n, "kernel": kernel, "claimed_success": True}
        if status in (Status.CERTIFIED, Status.INACCURATE):
            row |= {"time_s": choose([1e-6, 0.01, 50.0]), "gap": choose([0.0, 1e-300, 1.0])}
            row |= {"peak_memory_mb": choose([0, 5]), "complementarity": choose([0, math.inf])}
            row |= {"sv_jaccard": choose([None, 0.0, 1.0])}
        rows.append(row)
    run = run_of(rows[: -seed or None], planned=len(rows))
    write_reports(run)
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    blocks = re.findall(r'<script type="application/json"[^>]*>(.*?)</script>', page)
    tables, *_ = [json.loads(block, parse_constant=pytest.fail) for block in blocks]
    assert tables["trials"][2]["cells"] == run.frame["status"].tolist()
