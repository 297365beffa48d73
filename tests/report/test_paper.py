"""Curves, programs and primal solvers in a report, and its tables and charts for a paper."""

import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pypdf
import pytest

from svmbench.report.files import write_charts, write_report, write_tables
from svmbench.report.markdown import markdown_report
from svmbench.report.paper import latex_files, latex_report
from svmbench.report.summary import Summary
from svmbench.report.terminal import terminal_summary
from svmbench.report.webpage import html_report, run_charts
from tests.synthetic_runs import sweep_rows, trial, with_traces


def text_of(pdf):
    return "".join("".join(page.extract_text().split()) for page in pypdf.PdfReader(pdf).pages)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_the_tables_compile_and_a_name_stays_text(run_of, tmp_path):
    name = r"[1]\input{x}$a$&#%<|>*--"
    rows = sweep_rows(12)
    for row in rows:
        row |= {"solver": name, "message": name + "_~^^5c"} if row["solver"] == "osqp" else {}
    rows += [trial("smo", name, 1.0, formulation="nu_svr", test_r2=0.5)]
    run = run_of(rows)
    write_report(run, tmp_path / "all.tex")
    files = ["all.tex", *(path.name for path in write_tables(run, tmp_path))]
    assert {"ranking.tex", "times.tex", "times-2.tex", "scores.tex", "failures.tex"} < set(files)
    body = "\n\n".join(rf"\input{{{file}}}" for file in files)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert name in text_of(tmp_path / "paper.pdf")


def test_latex_signs_are_escaped(run_of):
    table = latex_files(Summary(run_of([trial(r"[a]_\b{%}", "p", 2e-5)])))["ranking.tex"]
    assert r"1 & {[}a{]}\_\textbackslash{}b\{\%\} & 1/1 & 20.0 $\mu$s & 1.00$\times$ \\" in table


def test_curves_are_drawn_from_traces_and_saved_as_pdf(run_of, tmp_path):
    rows = [row | {"sv_jaccard": 1, "prediction_agreement": 1} for row in sweep_rows(1, solvers=3)]
    assert "gap-against-time" not in [chart.name for chart in run_charts(Summary(run_of(rows)))]
    run = with_traces(run_of(rows))
    (view,) = next(c for c in run_charts(Summary(run)) if c.name == "gap-against-time").views
    line = view.spec["layer"][0]["layer"][0]["data"]["values"]
    last = [point for point in line if point["label"] == "sklearn"][-1]
    assert (last["time_s"], last["value"]) == pytest.approx((rows[2]["time_s"], rows[2]["gap"]))
    write_charts(run, tmp_path, "pdf")
    assert "Testaccuracy" in text_of(tmp_path / "score-against-time.pdf")
    assert "sklearn" in text_of(tmp_path / "gap-against-time.pdf")


def test_a_slow_rerun_does_not_make_a_curve_double_back(run_of):
    run = run_of([trial("smo", "p", 3.0)])
    points = {"time_s": [1.0, 3.0, 9.0], "iterations": [1, 4, 2], "gap": [0.5, 1e-7, 0.1]}
    traces = pd.DataFrame(points).assign(trial=run.frame["trial"][0], solver="smo", test_score=0.9)
    charts = {chart.name: chart for chart in run_charts(Summary(replace(run, traces=traces)))}
    line = charts["gap-against-time"].views[0].spec["layer"][0]["layer"][0]["data"]["values"]
    assert [(one["time_s"], one["value"]) for one in line] == [(1, 0.5), (3, 0.1), (3, 1e-7)]


def test_every_format_says_what_a_programs_clock_includes(run_of):
    inside, program = trial("smo", "p", 1.0), trial("mine", "p", 2.0, clock="process")
    program["reported_time_s"] = 0.001
    summary, without = Summary(run_of([inside, program])), Summary(run_of([inside]))
    assert summary.headline.startswith("smo wins")
    for render in (terminal_summary, markdown_report, html_report, latex_report):
        assert "includes starting it and reading its file" in " ".join(render(summary).split())
        assert "whole process" not in render(without)


def test_a_primal_solver_has_no_figure_that_needs_alpha(run_of):
    dual = trial("smo", "p", 1.0, sv_jaccard=1.0, sv_conflicts=0, prediction_agreement=1.0)
    summary = Summary(run_of([dual, trial("sgd", "p", 2.0, primal=True, prediction_agreement=0.9)]))
    assert summary.standings[0].table["SV agreement"].tolist() == ["100%", "–"]
    assert summary.agreement.loc["sgd"].tolist() == ["sgd", "–", "–", "90.0%"]
