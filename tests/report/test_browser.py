"""The page in a real browser, with the network blocked."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pypdf
import pytest

from svmbench.history.output import write_trend
from svmbench.presentation.export import save_chart
from svmbench.report.files import write_reports
from tests.gate.conftest import make_run as make_run
from tests.synthetic_runs import sweep_rows, trial, with_traces

sync_api = pytest.importorskip("playwright.sync_api", reason="needs playwright, in the test extra")


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. The test then fails if the page logged anything or asked for anything else."""
    context = browser.new_context(offline=True, has_touch=True)
    complaints = []

    def open_page(path, width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on(
            "request",
            lambda request: (
                request.url.startswith((path.as_uri(), "data:", "blob:"))
                or complaints.append(request.url)
            ),
        )
        page.goto(path.as_uri())
        page.wait_for_function("!document.querySelector('figure:not([data-drawn])')")
        return page

    yield open_page
    context.close()
    assert complaints == []


@pytest.fixture
def report_of(visit):
    def open_report(run, **size):
        write_reports(run)
        return visit(run.folder / "report.html", **size)

    return open_report


def marks_in(figure):
    return figure.locator("svg .role-mark path").count()


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


def test_every_chart_draws_saves_and_follows_the_window(report_of, run_of):
    page = report_of(run_of(sweep_rows(6)))
    figures = page.locator("figure").all()
    assert len(figures) == 7
    assert marks_in(figures[0]) == 5  # three of the eight solvers have a failure
    for figure in figures[1:]:
        assert marks_in(figure) >= 8
        if (choice := figure.locator("select")).count():
            (name,) = choice.select_option(index=1)
            sync_api.expect(figure).to_have_attribute("data-drawn", name, timeout=30_000)
            assert marks_in(figure) >= 8

    saved = {}
    for button in ("PNG", "SVG"):
        with page.expect_download() as download:
            figures[1].get_by_text(button).click()
        saved[download.value.suggested_filename] = Path(download.value.path()).read_bytes()
    name = "profile-at-tolerance-1e-6-1-thread"
    assert saved[f"{name}.png"].startswith(b"\x89PNG")
    texts = set(ElementTree.fromstring(saved[f"{name}.svg"]).itertext())
    assert {"Performance profile", "cvxopt"} <= texts

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function(
        "[...document.querySelectorAll('.chart')].every(c => c.scrollWidth <= c.clientWidth + 1)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_table_sorts_filters_and_pages(report_of, run_of):
    # With no steps or residuals, and one size, there are few charts to wait for.
    run = run_of([row | {"gap": None, "n_samples": 1} for row in sweep_rows(12)])
    frame, table = run.frame, report_of(run).locator("[data-table=trials]")
    for ascending in (True, False):
        table.get_by_role("button", name="Time").click()
        expected = frame.sort_values("time_s", ascending=ascending, na_position="last")
        assert column(table, 2) == expected["solver"].head(20).tolist()
    table.get_by_role("button", name="Next").click()
    assert column(table, 1) == expected["problem"].iloc[20:40].tolist()

    table.get_by_label("Status").select_option("timeout")
    assert column(table, 3) == ["timeout"] * 4
    table.get_by_label("Filter the rows").fill("DIGITS quadprog")
    assert column(table, 1) == ["digits, n=2000, linear, C=1"]
    table.get_by_label("Filter the rows").fill("nothing like it")
    assert "No row matches." in table.inner_text()


def test_names_and_messages_stay_text(report_of, markup_run):
    page = report_of(markup_run)
    page.locator("figure[data-chart^=feasibility] .role-mark path").first.hover(force=True)
    for place in ("h1", "#vg-tooltip-element", "[data-table=failures]", "[data-table=grid]"):
        assert "</script><img src=x" in page.locator(place).inner_text()
    assert "\x1b" not in page.locator("main").inner_text()
    assert page.locator("img").count() == 0
    assert page.evaluate("window.obeyed") is None


def test_one_chart_makes_a_page_of_its_own(visit, tmp_path):
    points = {"values": [{"x": 1}, {"x": 2}]}
    encoding = {"x": {"field": "x", "type": "quantitative"}}
    save_chart({"data": points, "mark": "point", "encoding": encoding}, tmp_path / "two.html")
    assert marks_in(visit(tmp_path / "two.html").locator("figure")) == 2


def settings_rows(solvers=("first", "second")):
    """Rows that make no chart but the two that rank."""
    problems = (f"set{k}, rbf, C={C}" for k in (1, 10, 11) for C in (0.1, 1, 1.5, 10, 1e-10))
    return [trial(s, p, 1.0 + at) for p in problems for at, s in enumerate(solvers)]


def test_a_filter_matches_a_number_whole(report_of, run_of):
    table = report_of(run_of(settings_rows())).locator("[data-table=grid]")
    for typed, expected in {
        "C=1": ["set1, rbf, C=1", "set10, rbf, C=1", "set11, rbf, C=1"],
        "set1, c = 1.0": ["set1, rbf, C=1"],
        "SET10 C=1e-10": ["set10, rbf, C=1e-10"],
        "(C=[1": [],
    }.items():
        table.get_by_label("Filter the rows").fill(typed)
        assert column(table, 1) == expected


def test_filters_and_rows_agree_after_going_back(report_of, run_of):
    page = report_of(run_of(settings_rows()))
    table = page.locator("[data-table=trials]")
    table.get_by_label("Filter the rows").fill("C=10")
    table.get_by_label("Solver", exact=True).select_option("second")
    for leave in (lambda: (page.goto("about:blank"), page.go_back()), page.reload):
        leave()
        assert table.get_by_label("Filter the rows").input_value() == "C=10"
        assert table.get_by_label("Solver", exact=True).input_value() == "second"
        assert column(table, 2) == ["second"] * 3


def test_a_printed_page_has_every_row_and_column(report_of, run_of, tmp_path):
    rows = settings_rows([f"wide_solver_{letter}" for letter in "abcdefghijklmn"])
    for number, row in enumerate(rows):
        row |= {"iterations": 700_000 + number, "message": f"the end of row{number}x"}
    page = report_of(run_of(rows), width=390)
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    pieces = []
    for sheet in pypdf.PdfReader(tmp_path / "printed.pdf").pages:
        right = float(sheet.mediabox.width)

        def keep(text, outer, inner, *_, right=right):
            if inner[4] * outer[0] + outer[4] < right:
                pieces.append(text)

        sheet.extract_text(visitor_text=keep)
    text = "".join("".join(pieces).split())
    assert all(f"{700_000 + n:,}" in text and f"row{n}x" in text for n in range(len(rows)))
    assert len(re.findall(r"C=[-.e\d]+1\.00s2\.00s[.s\d]+13\.0s14\.0s", text)) == 15  # the grid
    assert len(column(page.locator("[data-table=trials]"), 1)) == 20


CUT_OFF = """() => [...document.querySelectorAll("main :is(text, td, th, p)")].filter(one => {
    const box = one.getBoundingClientRect(), svg = one.closest("svg");
    const frame = svg ?? one.closest(".scroll")?.firstElementChild ?? document.documentElement;
    const { left, right } = frame.getBoundingClientRect();
    const hidden = one.getAttribute("opacity") === "0" || !box.width;
    const clipped = !svg && one.clientWidth && one.scrollWidth > one.clientWidth + 1;
    return !hidden && (box.left < left - 1 || box.right > right + 1 || clipped);
}).map(one => one.textContent)"""


def assert_fits(page, width):
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_nothing_is_cut_off_on_a_phone(report_of, run_of):
    rows = [
        trial(row.pop("solver") + " with_options=1, and_some_more=2", row.pop("problem"), **row)
        for row in sweep_rows(3, solvers=4)
    ]
    page = report_of(with_traces(run_of(rows)), width=360)
    assert_fits(page, 360)
    assert page.locator("[data-table=trials] .overflowing").count() == 1


def test_a_tap_or_the_keyboard_shows_a_points_values(report_of, run_of):
    figure = report_of(run_of(settings_rows()), width=390).locator("[data-chart=ranking]")
    readout, point = figure.locator(".readout"), figure.locator(".role-mark path").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    figure.page.touchscreen.tap(box["x"] - 8, box["y"])  # beside it, as a finger lands
    assert readout.inner_text() == "Solver: second · Time: 2.00 s"
    figure.get_by_label("Save as SVG").focus()
    for key in ("Tab", "ArrowLeft"):
        figure.page.keyboard.press(key)
    assert readout.inner_text() == "Solver: first · Time: 1.00 s"


def test_failures_and_saved_charts_name_their_problems(report_of, run_of):
    rows = sweep_rows(2, solvers=2)
    rows[-1] |= {"status": "crashed", "message": "It died."}
    page = report_of(run_of(rows))
    assert "breast_cancer, n=600, linear, C=1" in page.locator("[data-table=failures]").inner_text()
    figure, names = page.locator("[data-chart^=time-against-gap]"), set()
    for index in (0, 1):
        figure.locator("select").select_option(index=index)
        with page.expect_download() as download:
            figure.get_by_label("Save as SVG").click()
        names.add(download.value.suggested_filename)
    assert names == {f"time-against-gap-breast_cancer-n={n}-linear-c=1.svg" for n in (200, 600)}


def test_the_trend_page_opens_with_its_verdict_and_draws_only_what_compares(
    visit, make_run, tmp_path
):
    crash = {"p0 b": {"status": "crashed"}}
    runs = [
        make_run(solvers="ab"),
        make_run(solvers="ab", slow={"a": 2}, commit="b" * 40),
        make_run(solvers="ab", slow={"a": 2}, commit="c" * 40, edit=crash),
        make_run(solvers="ab", slow={"a": 2}, commit="d" * 40, edit=crash, machine_factor=5),
    ]
    write_trend(runs, {}, tmp_path / "trend.html", None)
    page = visit(tmp_path / "trend.html", width=360)
    answer = page.locator(".answer")
    assert answer.bounding_box()["y"] + answer.bounding_box()["height"] < 640
    for words in ("b got worse", "at cccccccc", "× slower at bbbbbbbb", "heavy load"):
        assert words in answer.inner_text()
    time, gap = page.locator("figure").all()
    (ring,) = time.locator(".steps_marks path").all()
    assert "Solver: a · Run: bbbbbbbb" in ring.get_attribute("aria-label")
    assert gap.locator(".steps_marks line").count() == 1
    lines = [path.get_attribute("d") for path in time.locator(".mark-line path").all()]
    assert sorted(line.count("L") for line in lines) == [2, 2]
    assert "not compared" in time.locator("svg").text_content()
    assert_fits(page, 360)
