import json
import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.analysis.ranking import winners
from svmbench.report.markdown import markdown_report
from svmbench.report.summary import Summary
from svmbench.report.terminal import terminal_summary
from svmbench.report.webpage import html_report, run_charts
from tests.synthetic_runs import rows_of, stored_run, trial


def test_a_solver_that_never_started_is_named_and_not_ranked(run_of):
    rows = rows_of(a=[1.0], missing=["unavailable"], unsuited=["unsupported"], broken=["error"])
    summary = Summary(run_of(rows))
    assert summary.standings[0].table[["Solver", "Rank"]].to_numpy().tolist() == [
        ["a", "1"],
        ["broken", "–"],
    ]
    assert summary.caveats == [
        "Not ranked, because not installed: missing.",
        "Not ranked, because suited to none of the problems: unsuited.",
    ]


def test_a_linear_only_solver_is_credited_where_it_wins(run_of):
    rows = rows_of(general=[0.01, 0.01], special=[0.001, "unsupported"])
    rows[0]["kernel"] = rows[2]["kernel"] = "linear"
    (standing,) = Summary(run_of(rows)).standings
    assert standing.headline.startswith("general wins")
    assert "as fast" not in standing.headline
    assert standing.qualifications == ["With the linear kernel, special wins."]


@pytest.mark.parametrize(
    ("seconds", "shown", "place"),
    [(0.001, "1.00 ms", "wins"), (0.02, "20.0 ms", "ranks 2, at 2.00× general's time")],
)
def test_a_solver_that_takes_some_problems_is_listed_apart(run_of, seconds, shown, place):
    summary = Summary(run_of(rows_of(general=[0.01, 0.01], special=[seconds, "unsupported"])))
    (standing,) = summary.standings
    assert standing.table["Solver"].tolist() == ["general"]
    assert standing.specialists.to_numpy().tolist() == [["special", "1/1", shown, place]]
    assert math.isnan(standing.ranking.table.loc["special", "time_s"])
    for render in (terminal_summary, markdown_report, html_report):
        assert "take only some problems" in render(summary)


@pytest.mark.parametrize("other", [[1.0, "error", "error"], ["unsupported", "unsupported", 1.0]])
def test_nobody_wins_over_a_specialist_that_certified_more(run_of, other):
    summary = Summary(run_of(rows_of(other=other, special=[5.0, 5.0, "unsupported"])))
    assert summary.standings[0].ranking.table["rank"].isna().all()
    for render in (terminal_summary, markdown_report, html_report):
        assert "No solver wins: special certified the most, 2 of 3 problems" in render(summary)


def test_a_problem_that_no_solver_takes_makes_nobody_a_specialist(run_of):
    summary = Summary(run_of(rows_of(a=[1.0, "unsupported"], b=[2.0, "unsupported"])))
    assert summary.headline.startswith("a wins")
    assert summary.caveats == ["Not ranked, because no solver takes them: 1 problem."]


def test_speed_never_makes_up_for_a_failure(run_of):
    summary = Summary(run_of(rows_of(quick=[1e-3, "crashed"], sure=[9.0, 9.0], slow=[20.0] * 2)))
    assert summary.headline.startswith("sure wins: it certified both problems")
    table = summary.standings[0].table
    assert table["Solver"].tolist() == ["sure", "slow", "quick"]
    assert table["Relative"].tolist() == ["1.00×", "2.22×", "–"]
    drawn = run_charts(summary)[0].views[0].spec["data"]["values"]
    assert [row["label"] for row in drawn] == ["sure", "slow"]


def test_nobody_wins_before_every_solver_has_run(run_of):
    config = {"solvers": [{"label": label} for label in "abc"]}
    summary = Summary(run_of(rows_of(a=[1.0], b=[2.0]), planned=3, config=config))
    assert summary.headline == "No problem has a result from every solver yet."


def test_an_unfinished_run_compares_only_problems_that_all_have_run(run_of):
    summary = Summary(run_of(rows_of(ahead=[1.0, 50.0], behind=[2.0]), planned=4))
    assert summary.headline.startswith("ahead wins: it certified the one problem and was 2.00×")
    assert "3 of 4 trials" in summary.caveats[0]
    assert summary.caveats[0].endswith("1 problem.")


ANY_OUTCOME = st.floats(1e-5, 59) | st.sampled_from(["timeout", "error", "unsupported"])


@given(st.lists(st.lists(ANY_OUTCOME, min_size=3, max_size=3), min_size=2, max_size=4))
def test_fewer_certified_never_ranks_higher(outcomes):
    run = stored_run(rows_of(**{f"s{at}": own for at, own in enumerate(outcomes)}), None)
    summary = Summary(run)
    assert summary.headline[:20] in terminal_summary(summary)
    for table in (standing.ranking.table for standing in summary.standings):
        assert table.dropna(subset="rank").sort_values("rank")["certified"].is_monotonic_decreasing
        assert (table.loc[winners(table), "certified"] == table["certified"].max()).all()
        assert not (table["relative"] < 1).any()


def mixed_rows():
    """a is the faster at everything but regression."""
    problems = {
        "spam": {"test_accuracy": 0.9, "test_roc_auc": 0.95},
        "houses": {"formulation": "epsilon_svr", "test_r2": 0.8, "test_rmse": 5e4},
        "wave": {"formulation": "epsilon_svr", "train_r2": 0.6, "train_rmse": 0.1},
        "faults": {"formulation": "one_class", "test_accuracy": 0.5, "test_roc_auc": 0.7},
    }
    times = {"a": [1, 2, 2, 1], "b": [9, 1, 1, 9]}
    return [
        trial(solver, problem, own[number], **values)
        for number, (problem, values) in enumerate(problems.items())
        for solver, own in times.items()
    ]


def test_a_mixed_run_averages_each_task_apart(run_of):
    summary = Summary(run_of(mixed_rows()))
    first = summary.standings[0].table.iloc[0]
    assert first[["Accuracy", "R²", "Novelty AUC"]].tolist() == ["90.0%", "0.700", "0.700"]
    assert "RMSE" not in first  # the two labels have different units
    assert summary.qualifications == ["For epsilon_svr, b wins."]
    assert summary.scores[["Rows", "RMSE"]].to_numpy().tolist()[1:3] == [
        ["test", "50000"],
        ["training", "0.1"],
    ]


def test_one_regression_data_set_shows_its_rmse_and_no_accuracy(run_of):
    table = Summary(run_of(mixed_rows()[2:4])).standings[0].table
    assert list(table.columns[-2:]) == ["R²", "RMSE"]
    assert "Accuracy" not in table


def test_one_trial_s_numbers_are_not_passed_off_as_all_of_a_cause(run_of):
    gaps = {"b": "The gap is 1.0e-03.", "c": "The gap is 0.5."}
    rows = [trial(name, "p", status="inaccurate", message=text) for name, text in gaps.items()]
    assert Summary(run_of(rows)).failures["Cause"].tolist() == [f"For example, b: {gaps['b']}"]
    assert Summary(run_of(rows[:1])).failures["Cause"].tolist() == [gaps["b"]]


def test_failures_name_their_problems(run_of):
    run = run_of(rows_of(a=[1.0, "timeout", 1.0, "timeout"], b=[1.0] * 4))
    assert "timeout, 2 trials: a, on p1; p3" in terminal_summary(Summary(run))


def test_options_read_as_they_were_typed(run_of):
    words = ["./mine", "{train}", "{answer}", "--note", "a b", ""]
    given = {
        "command": {"command": words, "folder": ".", "answer": "alpha", "kernels": ["rbf", "poly"]},
        "osqp": {"rho": 0.1, "polishing": False, "folder": "x", "weights": {"a": None}},
        "smo": {},
    }
    rows = [
        trial(name, "p", 1.0, solver_name=name, solver_options=json.dumps(options))
        for name, options in given.items()
    ]
    assert Summary(run_of(rows)).solvers["Options"].tolist() == [
        "./mine {train} {answer} --note 'a b' '' (answer=alpha, kernels=[rbf, poly])",
        "rho=0.1, polishing=false, folder=x, weights={a: null}",
        "–",
    ]


def test_a_solver_that_only_returned_an_answer_is_not_said_to_have_claimed_anything(run_of):
    missed = {"status": "inaccurate", "gap": 0.5}
    rows = [
        trial("function", "p", claimed_success=True, solver_status="", **missed),
        trial("back end", "p", claimed_success=True, solver_status="solved", **missed),
        trial("honest", "p", claimed_success=False, solver_status="step limit", **missed),
    ]
    summary = Summary(run_of(rows))
    said = summary.silent_failures[["Solver", "It said"]].to_numpy().tolist()
    assert said == [["function", "nothing"], ["back end", "solved"]]
    for render in (markdown_report, html_report):
        assert "reported success, or just returned an answer" in render(summary)
    assert "claim" not in markdown_report(summary).lower()


def test_a_ratio_has_an_interval_that_decides_ties():
    rows = [trial("a", "p", 1.0), trial("b", "p", 1.08), trial("c", "p", 2.0)]
    run = stored_run(rows, None)
    standing = Summary(replace(run, timings=run.timings.iloc[:0])).standings[0]
    # With no repeats, each time has an error of 5%, and the two processes add 2.5%.
    assert standing.table["95% interval"].tolist() == ["–", "0.93–1.25", "1.73–2.32"]
    assert standing.table["Rank"].tolist() == ["1=", "1=", "3"]


def test_a_solver_that_levels_off_is_shown_with_its_gap_and_time():
    rows = [trial("a", "p", 1.0), trial("b", "p", 0.25, status="inaccurate", gap=3.2e-5)]
    assert Summary(stored_run(rows, None)).qualifications == [
        "b levels off at a gap of 3.2e-5 on 1 problem, in 250 ms; "
        "tolerance 1e-4 would certify and rank it there."
    ]
