"""``report.html``: the answer first, then the evidence."""

from typing import Any

from svmbench.analysis.ranking import winners
from svmbench.presentation.charts import Chart, Styles, themed_views
from svmbench.presentation.pages import render_page
from svmbench.report import quality_charts, speed_charts
from svmbench.report import summary as wording
from svmbench.report.grid import GRID_KEY
from svmbench.report.page_tables import SHADE_RATIOS, grid_table, plain_table, trial_table
from svmbench.report.summary import Summary
from svmbench.report.trace_charts import trace_charts


def html_report(summary: Summary) -> str:
    run, frame = summary.run, summary.run.frame
    charts = run_charts(summary)
    tables: dict[str, Any] = {}
    if len(frame):
        tables = {"grid": grid_table(frame), "trials": trial_table(frame)}
    if len(summary.failures):
        tables["failures"] = plain_table(summary.failures, prose=("Solvers", "Problems", "Cause"))
    if len(summary.scores):
        tables["scores"] = plain_table(summary.scores)
    if len(summary.silent_failures):
        tables["silent"] = plain_table(summary.silent_failures)
    return render_page(
        "report.html",
        title=run.info.name,
        charts=themed_views(charts),
        figures={chart.name: chart for chart in charts},
        tables=tables,
        summary=summary,
        winners=winners,
        wording=wording,
        grid_key=GRID_KEY,
        shade_ratios=SHADE_RATIOS,
        colours=Styles(frame["solver"]).colours,
    )


def run_charts(summary: Summary) -> list[Chart]:
    """Every chart of the page that has something to show."""
    run, styles = summary.run, Styles(summary.run.frame["solver"])
    charts = [
        speed_charts.ranking_chart(summary.standings, styles),
        speed_charts.profile_chart(summary.standings, styles),
        speed_charts.convergence_chart(run.frame, run.steps, styles),
        *trace_charts(run.frame, run.traces, styles),
        *speed_charts.growth_charts(run.frame, styles),
        quality_charts.agreement_chart(run.frame, styles),
        quality_charts.feasibility_chart(run.frame, styles),
    ]
    return [chart for chart in charts if chart.views]
