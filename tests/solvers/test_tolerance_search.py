import math

from hypothesis import given
from hypothesis import strategies as st

from svmbench.solvers.tolerance_search import Step, best_step, next_setting


def search(error_at, tolerance=1e-6, loosen=True, count_iterations=lambda setting: None):
    """The settings tried, and the one chosen."""
    steps = []
    while (setting := next_setting(tolerance, steps, loosen=loosen)) is not None:
        steps.append(Step(setting, error_at(setting), iterations=count_iterations(setting)))
        assert len(steps) < 20
    return [step.setting for step in steps], steps[best_step(tolerance, steps)].setting


def test_it_tightens_until_the_answer_certifies():
    expected = [1e-6, 1e-7, 1e-8, 3.2e-8, 1.8e-8, 2.4e-8]
    assert search(lambda setting: 50 * setting) == (expected, 1.8e-8)


def test_it_loosens_while_the_answer_certifies():
    assert search(lambda setting: setting / 50) == (
        [1e-6, 1e-5, 1e-4, 3.2e-5, 5.7e-5, 4.3e-5],
        4.3e-5,
    )
    assert search(lambda setting: setting / 50, loosen=False) == ([1e-6], 1e-6)


def test_an_exact_solver_is_loosened_no_further_than_one():
    assert search(lambda setting: 0.0, 1e-2) == ([1e-2, 1e-1, 1.0], 1.0)


def test_it_gives_up_at_a_floor_with_the_most_accurate_answer():
    tried, chosen = search(lambda setting: 1e-4 if setting == 1e-7 else 1e-3)
    assert chosen == 1e-7
    assert len(tried) < 8


def test_it_gives_up_on_a_solver_that_always_fails():
    assert len(search(lambda setting: math.inf)[0]) < 8


def test_one_failure_does_not_end_the_search():
    assert search(lambda setting: math.inf if setting == 1e-6 else setting)[1] == 1e-7


@given(st.floats(-4, 4))
def test_the_chosen_setting_does_not_depend_on_the_solvers_unit(exponent):
    unit = 10**exponent
    chosen = search(lambda setting: setting * unit)[1]
    assert 1e-6 / 1.4 <= chosen * unit <= 1e-6


def test_a_bracket_with_close_iteration_counts_is_not_bisected():
    def count_iterations(setting):
        return round(-math.log10(setting))

    tried, _ = search(lambda setting: 50 * setting, count_iterations=count_iterations)
    assert tried == [1e-6, 1e-7, 1e-8]


def test_after_a_timeout_it_comes_down_from_the_loosest_setting():
    steps = [Step(1e-6, math.inf, timed_out=True)]
    assert next_setting(1e-6, steps, loosen=False) is None
    assert next_setting(1e-6, steps, loosen=True) == 1
    assert next_setting(1e-6, [*steps, Step(1, 0.5)], loosen=True) == 0.1
    assert next_setting(1e-6, [*steps, Step(1, math.inf, timed_out=True)], loosen=True) is None


@given(st.integers(1, 12), st.lists(st.floats(0, 1) | st.just(math.inf), min_size=16, max_size=16))
def test_any_search_ends_at_the_loosest_setting_that_it_saw_certify(digits, errors):
    tolerance = float(f"1e-{digits}")

    def error_at(setting):
        return errors[round(-math.log10(setting))]

    tried, chosen = search(error_at, tolerance)
    assert len(set(tried)) == len(tried)
    if certified := [setting for setting in tried if error_at(setting) <= tolerance]:
        assert chosen == max(certified)
    else:
        assert error_at(chosen) == min(map(error_at, tried))
