import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmbench.analysis.evidence import failure_causes, mean_score, silent_failures
from svmbench.analysis.noise import is_tie, relative_errors
from svmbench.analysis.profiles import performance_profiles
from svmbench.analysis.ranking import rankings, shifted_geometric_mean, winners
from svmbench.analysis.scaling import fit_power_law
from svmbench.analysis.scores import ACCURACY
from tests.synthetic_runs import rows_of, stored_run, trial


def ranked(rows):
    return rankings(stored_run(rows, None))


def test_the_mean_is_shifted_by_a_millisecond():
    assert shifted_geometric_mean([0.001, 0.007]) == pytest.approx(math.sqrt(2e-3 * 8e-3) - 1e-3)


@pytest.mark.parametrize("status", ["inaccurate", "timeout", "out_of_memory", "crashed", "error"])
def test_a_failure_is_charged_twice_the_limit_however_quick_it_was(status):
    rows = rows_of(careless=[0.999, 1e-4], steady=[3.0, 3.0])
    rows[1]["status"] = status
    table = ranked(rows)[0].table
    assert winners(table) == ["steady"]
    assert table.loc["careless", "time_s"] == pytest.approx(math.sqrt(120.001) - 0.001)
    assert table.loc["careless", ["certified", "problems"]].tolist() == [1, 2]


def test_with_no_time_limit_a_failure_still_costs_more_than_any_success():
    rows = [row | {"time_limit_s": None} for row in rows_of(a=[1.0, "error"], b=[1.0, 500.0])]
    assert winners(ranked(rows)[0].table) == ["b"]


def test_an_inseparable_problem_counts_against_nobody():
    table = ranked(rows_of(a=[1.0, "not_separable"], b=[2.0, "unsupported"]))[0].table
    assert table["problems"].tolist() == table["certified"].tolist() == [1, 1]
    assert table["relative"].tolist() == pytest.approx([1, 2])


def test_tolerances_and_thread_counts_are_ranked_apart_the_tightest_first():
    cases = [("default", 1, "a"), (1e-3, 1, "a"), (1e-6, 2, "a"), (1e-6, 1, "b")]
    rows = [
        trial(solver, "p", 1.0 if solver == best else 2.0, tolerance=tolerance, threads=threads)
        for tolerance, threads, best in cases
        for solver in "ab"
    ]
    assert [(r.tolerance, r.threads, *winners(r.table)) for r in ranked(rows)] == cases[::-1]


def test_ties_do_not_chain():
    table = ranked(rows_of(a=[1.0], b=[1.04], c=[1.08], d=[2.0]))[0].table
    assert table["rank"].tolist() == [1, 1, 3, 4]


def test_unsteady_repeats_widen_a_tie():
    run = stored_run(rows_of(a=[1.0], b=[1.2]), None)
    unsteady = run.timings.assign(time_s=run.timings["time_s"] * np.tile([0.6, 0.8, 1, 1.3, 2], 2))
    assert winners(rankings(run)[0].table) == ["a"]
    assert winners(rankings(replace(run, timings=unsteady))[0].table) == ["a", "b"]


def test_support_vector_agreement_breaks_no_tie():
    rows = [trial("a", "p", 1.0, sv_jaccard=0.5), trial("b", "p", 1.0, sv_jaccard=1.0)]
    assert winners(ranked(rows)[0].table) == ["a", "b"]


OUTCOMES = st.lists(st.floats(1e-5, 59) | st.just("timeout"), min_size=3, max_size=3)


@settings(max_examples=15)
@given(OUTCOMES, OUTCOMES, OUTCOMES)
def test_a_third_solver_changes_no_score_and_failing_never_helps(a, b, c):
    pair = ranked(rows_of(a=a, b=b))[0].table["time_s"]
    more = ranked(rows_of(a=a, b=b, c=c, spoiled=["error", *a[1:]]))[0].table["time_s"]
    assert more[pair.index].tolist() == pair.tolist()
    assert more["spoiled"] >= more["a"]


def test_profiles_count_failures_in_the_whole():
    rows = rows_of(a=[1.0, 4.0, "error", "error"], b=[2.0, 1.0, 1.0, "timeout"])
    curves = performance_profiles(ranked(rows)[0].trials)
    assert curves.to_numpy().tolist() == [
        *(["a", 1, 0.25], ["a", 4, 0.5], ["a", 5, 0.5]),
        *(["b", 1, 0.5], ["b", 2, 0.75], ["b", 5, 0.75]),
    ]


def test_accuracy_is_compared_on_the_same_problems():
    rows = [
        trial("a", "easy", 1.0, test_accuracy=0.9),
        trial("a", "hard", 1.0, test_accuracy=0.5),
        trial("b", "easy", 1.0, test_accuracy=0.9),
        trial("b", "hard", status="timeout"),
    ]
    assert mean_score(stored_run(rows, None).frame, ACCURACY).tolist() == [0.9, 0.9]


def test_causes_ignore_the_numbers_in_a_message():
    rows = [
        trial("a", "p", status="error", message="Singular matrix."),
        trial("b", "p", status="inaccurate", message="The gap is 1.0e-03.", claimed_success=True),
        trial("c", "p", status="inaccurate", message="The gap is 0.5."),
    ]
    frame = stored_run(rows, None).frame
    assert [list(rows["solver"]) for rows in failure_causes(frame)] == [["b", "c"], ["a"]]
    assert silent_failures(frame)["solver"].tolist() == ["b"]


def within_noise(first, second):
    timings = pd.DataFrame({"trial": ["a", "b"], "time_s": [first, second]}).explode("time_s")
    errors = relative_errors(timings.reset_index())
    return is_tie(np.median(first) / np.median(second), np.hypot(*errors))


def test_one_interrupted_repeat_does_not_hide_a_difference():
    assert not within_noise([1.0, 1.01, 0.99, 1.0, 9.0], [1.3, 1.31, 1.29])
    assert within_noise([1.0], [1.1])
    assert not within_noise([1.0], [1.3])


def test_a_power_law_agrees_with_a_polynomial_fit():
    sizes, values = np.array([100, 300, 1000, 3000]), np.array([0.011, 0.08, 1.1, 8.5])
    slope, intercept = np.polyfit(np.log(sizes), np.log(values), 1)
    law = fit_power_law(pd.Series([*sizes, 9000, 10]), [*values, np.nan, 0])
    assert law.exponent == pytest.approx(slope)
    assert law.predict(5000) == pytest.approx(math.exp(intercept) * 5000**slope)
    assert fit_power_law([100, 100], [1, 2]) is None
