"""The race's decisions, on a simulated clock with solvers whose true times are known."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.recommend.choice import choose
from svmbench.recommend.from_data import sample_sizes
from svmbench.recommend.race import Race
from svmbench.recommend.requirements import Cause, Requirements
from svmbench.recommend.samples import SampleResult
from svmbench.status import Status

ROWS = 16_000


def law(seconds, exponent, fixed=0.0):
    """A solver that takes ``fixed + seconds`` at the full size."""
    return lambda rows: fixed + seconds * (rows / ROWS) ** exponent


class SimulatedRunner:
    """A solver is a function from rows to seconds, or to the status that it fails with."""

    machine_memory, cores = 16e9, 1

    def __init__(self, solvers, budget, dense):
        self.solvers, self.dense = solvers, dense
        self.sizes = sample_sizes(ROWS, ROWS)
        self.budget = self.remaining = budget
        self.spent = dict.fromkeys(solvers, 0.0)
        self.licences = {name: "GPL-3.0" if name == "copyleft" else "MIT" for name in solvers}

    def memory_needed(self, name, rows):
        return 8 * rows**2 if name in self.dense else 0

    def refusal(self, name):
        return None

    def prepare(self, names, rows):
        for name in names:
            self.spend(name, 0.6)

    def run(self, name, rows, effort):
        seconds = self.solvers[name](rows)
        if isinstance(seconds, Status):
            return SampleResult(rows, seconds, error=1e-3, times=(0.01,))
        needed = seconds * ((2 if effort.loosen else 1) + effort.repeats - 1)
        allowed = min(effort.allowance, self.remaining)
        if min(seconds, allowed) > effort.time_limit:
            self.spend(name, effort.time_limit)
            return SampleResult(rows, Status.TIMEOUT, times=(effort.time_limit,))
        self.spend(name, elapsed := min(needed, allowed))
        if seconds > allowed:
            return SampleResult(
                rows, Status.TIMEOUT, times=(allowed,), elapsed=allowed, cut_short=True
            )
        times = (seconds,) * effort.repeats
        return SampleResult(rows, Status.CERTIFIED, "", 1e-7, times, 1e6, 1e-6, elapsed, seconds)

    def repeat(self, name, heat):
        self.spend(name, heat.times[0])
        return replace(heat, times=(*heat.times, heat.times[0]))

    def release(self, name):
        pass

    def spend(self, name, seconds):
        self.remaining -= seconds
        self.spent[name] += seconds


def race(budget=30, target=ROWS, dense=(), needs=None, **solvers):
    runner, needs = SimulatedRunner(solvers, budget, dense), needs or Requirements(1e-6)
    return choose(Race(runner, target, needs).run("data"), needs), runner


def test_it_stops_early_with_a_plain_winner_measured_at_full_size():
    hopeless = {f"qp{number}": law(2000, 2.7) for number in range(14)}
    answer, runner = race(quick=law(0.05, 1.5), peer=law(2, 2), **hopeless)
    assert answer.solver == "quick"
    assert answer.qualifiers[0].time.from_rows is None
    assert set(answer.rejected) == {"peer", *hopeless}
    assert runner.remaining > 15


@pytest.mark.parametrize("fixed", [0.3, 2.5])
def test_a_high_fixed_cost_with_a_low_exponent_wins(fixed):
    answer, _ = race(budget=60, steady=law(0.2, 1, fixed), steep=law(8, 2))
    assert answer.solver == "steady"


@pytest.mark.parametrize("stuck_from", [0, 2000])
def test_a_solver_that_hangs_gets_little_of_the_budget(stuck_from):
    def hangs(rows):
        return 1e9 if rows >= stuck_from else 1e-6 * rows

    answer, runner = race(hangs=hangs, sound=law(0.5, 2))
    assert answer.solver == "sound"
    assert answer.rejected["hangs"].entry.status is Status.TIMEOUT
    assert runner.spent["hangs"] < 6


def test_a_dropped_solver_returns_when_the_leader_fails_at_full_size():
    def fragile(rows):
        return Status.INACCURATE if rows == ROWS else 1e-6 * rows

    answer, _ = race(fragile=fragile, sound=law(3, 2))
    assert answer.solver == "sound"
    assert answer.qualifiers[0].time.from_rows is None
    assert answer.rejected["fragile"].cause is Cause.TOLERANCE


def test_one_inaccurate_sample_is_forgiven():
    def unlucky(rows):
        return Status.INACCURATE if rows == 125 else 1e-6 * rows

    assert race(unlucky=unlucky, sound=law(3, 2))[0].solver == "unlucky"


def test_one_slow_sample_does_not_drop_the_best():
    def unlucky(rows):
        return 0.1 if rows == 500 else 1e-5 * rows

    assert race(unlucky=unlucky, sound=law(0.4, 2))[0].solver == "unlucky"


@pytest.mark.parametrize("stalls_at", [500, ROWS])
def test_one_timeout_far_beyond_its_trend_does_not_drop_the_best(stalls_at):
    stalls = [stalls_at]

    def unlucky(rows):
        return stalls.pop() if rows in stalls else 1e-6 * rows

    answer, _ = race(unlucky=unlucky, sound=law(0.1, 1))
    assert not stalls
    assert (answer.solver, answer.qualifiers[0].time.from_rows) == ("unlucky", None)


def test_what_the_budget_cannot_reach_is_extrapolated():
    answer, runner = race(slow=law(300, 2), slower=law(900, 2))
    time = answer.qualifiers[0].time
    assert (answer.solver, time.value) == ("slow", pytest.approx(300))
    assert time.from_rows < ROWS
    assert runner.remaining >= 0


def test_long_shots_leave_the_budget_to_the_leader():
    dense = {f"qp{number}": law(2000, 2.7, fixed=0.03) for number in range(10)}
    answer, _ = race(budget=24, leader=law(7, 2), **dense)
    assert (answer.solver, answer.qualifiers[0].time.from_rows) == ("leader", None)


def test_the_winner_is_chosen_for_the_target_size():
    solvers = {"linear": law(1, 1), "quadratic": law(0.3, 2)}
    assert race(**solvers)[0].solver == "quadratic"
    assert race(target=100 * ROWS, **solvers)[0].solver == "linear"


def test_close_rivals_are_timed_again_and_tie():
    answer, _ = race(a=law(0.5, 2), b=law(0.51, 2), c=law(0.6, 2))
    assert (answer.solver, answer.tied, list(answer.rejected)) == ("a", ["b"], ["c"])


def test_solvers_that_cannot_qualify_never_start():
    needs = Requirements(1e-6, memory=10**9, permissive=True)
    quick = law(0.01, 1)
    answer, runner = race(needs=needs, dense=["big"], big=quick, copyleft=quick, lean=law(1, 2))
    causes = {name: miss.cause for name, miss in answer.rejected.items()}
    assert causes == {"big": Cause.MEMORY, "copyleft": Cause.LICENCE}
    assert runner.spent["big"] == runner.spent["copyleft"] == 0


@pytest.mark.parametrize("budget", [1, 2.45, 4, 30])
def test_there_is_no_winner_until_every_solver_has_had_its_turn(budget):
    answer, _ = race(budget, a=law(5, 2), b=law(6, 2), c=law(7, 2), last=law(0.01, 1, 0.1))
    assert (answer.solver, "last" in answer.untried) == (
        (None, True) if budget < 2.5 else ("last", False)
    )
    assert not set(answer.untried) & set(answer.rejected)


@pytest.mark.parametrize("rival", [law(1e4, 2), lambda rows: 1e9], ids=["slow", "hanging"])
def test_a_tight_budget_is_shared_so_that_every_solver_has_its_turn(rival):
    rivals = {f"qp{number}": rival for number in range(10)}
    answer, _ = race(budget=10, dense=rivals, quick=law(0.01, 1), **rivals)
    assert (answer.solver, set(answer.rejected)) == ("quick", set(rivals))


def test_a_hurried_turn_still_lets_a_late_starter_win():
    answer, _ = race(budget=6, first=law(50, 2), second=law(60, 2), third=law(0.1, 1, 0.5))
    assert answer.solver == "third"


def test_every_sample_has_several_rows_of_each_class():
    assert sample_sizes(3200, 3200, classes=100) == (400, 800, 1600, 3200)


@given(
    st.lists(
        st.tuples(st.floats(0.01, 1000), st.floats(1, 3), st.sampled_from([0, 0.002, 0.1])),
        min_size=1,
        max_size=12,
    ),
    st.tuples(st.floats(0.01, 2), st.floats(1, 3), st.just(0)),
)
def test_the_pick_is_the_true_best_whatever_the_names(others, feasible):
    solvers = {f"s{place}": law(*shape) for place, shape in enumerate([*others, feasible])}
    answer, runner = race(**solvers)
    assert solvers[answer.solver](ROWS) <= 1.2 * min(solver(ROWS) for solver in solvers.values())
    assert runner.remaining >= -1e-9
