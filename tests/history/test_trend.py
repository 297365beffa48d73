import json
import re

import pytest

from svmbench.errors import InputError
from svmbench.gate.checks import Verdict
from svmbench.gate.comparison import compare_runs
from svmbench.history.output import write_trend
from svmbench.history.trend import oldest_first, trace_trend
from svmbench.history.verdict import conclude


@pytest.fixture
def runs(make_run):
    """The machine slows in the second, b in the third, and c breaks in the fourth."""
    crash = {"status": "crashed", "gap": float("nan"), "time_s": float("nan")}
    return [
        make_run(commit="a" * 40),
        make_run(commit="b" * 40, machine_factor=1.5),
        make_run(commit="c" * 40, slow={"b": 2}),
        make_run(commit="d" * 40, edit={"p0 c": crash}),
    ]


def test_steps_are_found_and_drift_is_not_one(runs):
    trend = trace_trend(runs)
    assert {(step.run, step.finding.solver, step.finding.verdict) for step in trend.steps} == {
        (2, "b", "regression"),
        (3, "b", "improvement"),
        (3, "c", "regression"),
    }
    b = trend.points[trend.points["solver"] == "b"]
    assert b["time_s"].tolist() == pytest.approx([0.03, 0.045, 0.06, 0.03], rel=0.06)
    assert b["ratio"].tolist() == pytest.approx([1, 1, 2, 1], rel=0.06)


def test_the_verdict_names_the_solver_the_size_and_the_commit(runs):
    found = conclude(trace_trend(runs), {})
    assert found.headline == (
        "c got worse in 1 of its 2 trials at dddddddd: status certified → crashed."
    )
    (slower,) = found.others
    ratio = re.fullmatch(r"b got (.*)× slower at cccccccc. It recovered at dddddddd.", slower)[1]
    # The run before was on a machine 1.5 times as slow, and only what was measured is reported.
    assert float(ratio) == pytest.approx(2 / 1.5, rel=0.06)
    assert not found.good
    steady = conclude(trace_trend(runs[:2]), {})
    assert (steady.headline, steady.good) == ("No solver got slower or worse over 2 runs.", True)


def test_a_partial_recovery_is_none(make_run):
    crash = {"p0 c": {"status": "crashed"}}, {"p0 c": {"status": "inaccurate"}}
    runs = [
        make_run(),
        *(make_run(slow={"b": f}, edit=e) for f, e in zip((4, 2), crash, strict=True)),
    ]
    found = conclude(trace_trend(runs), {})
    assert len(found.others) == 1
    assert "recovered" not in found.headline + found.others[0]


@pytest.mark.parametrize("bursts", [0, 0.3])
@pytest.mark.parametrize("flat", [0, 8])
def test_ten_steps_of_three_percent_are_creep(make_run, bursts, flat):
    powers = [0] * flat + list(range(11)) + [10] * flat
    trend = trace_trend([make_run(slow={"b": 1.03**k}, bursts=bursts) for k in powers])
    assert {step.finding.solver for step in trend.steps} == {"b"}
    for step in trend.steps:
        assert step.gradually
        assert step.finding.ratio == pytest.approx(1.03**10, rel=0.07)
    span = min(step.since for step in trend.steps), max(step.run for step in trend.steps)
    assert span == pytest.approx((flat, flat + 10), abs=2)
    assert "slower, little by little, from run" in conclude(trend, {}).headline


def test_noise_and_a_machine_that_slows_are_not_creep(make_run):
    assert not trace_trend([make_run(bursts=0.3, machine_factor=1.03**k) for k in range(15)]).steps


def test_heavy_load_hides_no_slowdown(make_run):
    trend = trace_trend([make_run(), make_run(machine_factor=4), make_run(slow={"a": 2})])
    found = conclude(trend, {})
    assert re.match(r"a got .*× slower at run2. The cause may also lie in run1", found.headline)
    assert "heavy load" in found.caveats[0]
    assert "machines" not in " ".join(found.caveats)
    untimed = conclude(trace_trend(trend.runs[:2]), {})
    assert untimed.headline == "No answer got worse over 2 runs, but no times were compared."


def test_runs_are_ordered_by_ancestry_and_else_as_given(make_run, repo, monkeypatch):
    first, second = repo.commit("first"), repo.commit("second")
    repo.git("checkout", "-b", "side", first)
    side = repo.commit("side")

    def ordered(*commits):
        return [run.info.commit for run in oldest_first([make_run(commit=c) for c in commits])]

    assert ordered(second, first) == [second, first]
    monkeypatch.chdir(repo.root)
    assert ordered(second, side, first) == [first, second, side]
    assert ordered(side, second, first, first) == [first, first, side, second]
    assert ordered(second, "", "f" * 40, "--all", first) == [first, "", "f" * 40, "--all", second]
    made = [make_run(), make_run()]
    assert oldest_first(made[::-1]) == made[::-1]


def test_a_new_slow_trial_does_not_move_the_ratio(make_run):
    runs = [make_run(solvers="a"), make_run(solvers="a", problems=3, slow={"p2 a": 1000})]
    points = trace_trend(runs).points
    assert points["ratio"].tolist() == pytest.approx([1, 1], rel=0.06)


def test_a_vanished_solver_is_a_step(make_run):
    trend = trace_trend([make_run(), make_run(solvers="ab")])
    assert conclude(trend, {}).headline == "c got worse at run1: vanished (was certified)."


@pytest.mark.parametrize("name", ["trend.txt", "trend.md", "trend.html"])
def test_every_format_has_the_commits_and_the_steps(runs, tmp_path, name):
    write_trend(runs, {}, tmp_path / name, None)
    text = (tmp_path / name).read_text(encoding="utf-8")
    assert all(letter * 8 in text for letter in "abcd")
    assert "status certified → crashed" in text


def test_the_page_keeps_a_name_as_text(make_run, tmp_path):
    write_trend([make_run(solvers=["</script><b>x"])] * 2, {}, tmp_path / "trend.html", None)
    assert "<b>x" not in (tmp_path / "trend.html").read_text(encoding="utf-8")


def exported(runs, name, capsys):
    write_trend(runs, {}, None, name)
    return json.loads(capsys.readouterr().out)


def test_github_action_benchmark_gets_the_newest_runs_certified_times(runs, capsys):
    *entries, uncertified = exported(runs, "github-action-benchmark", capsys)
    assert [entry["name"] for entry in entries] == ["p0 a", "p0 b", "p1 a", "p1 b", "p1 c"]
    assert all(set(entry) == {"name", "unit", "value", "range", "extra"} for entry in entries)
    assert (entries[0]["value"], entries[0]["unit"]) == (pytest.approx(30, rel=0.06), "ms")
    assert uncertified["value"] == 1


def test_bencher_gets_nanoseconds_in_either_version(runs, capsys):
    measures = exported(runs, "bencher-v0", capsys)["p0 a"]
    latency = measures["latency"]
    assert latency["value"] == pytest.approx(3e7, rel=0.06)
    assert latency["lower_value"] < latency["value"] < latency["upper_value"]
    assert exported(runs, "bencher", capsys)["p0 a"] == [{"measures": measures}]


def test_an_unclear_format_is_refused(runs, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'bencher'"):
        write_trend(runs, {}, None, "benchr")
    with pytest.raises(InputError, match="--format"):
        write_trend(runs, {}, tmp_path / "trend.json", None)


def test_an_export_counts_the_trials_that_never_ran(make_run, capsys):
    assert exported([make_run(planned=10)], "github-action-benchmark", capsys)[-1]["value"] == 4


def test_one_stray_run_is_blamed_on_no_commit_and_hides_no_creep(make_run):
    runs = [make_run(problems=1, solvers="a", slow={"a": 1.03**k}) for k in range(11)]
    # With one timing, the run before cannot show that the stray one is out of line.
    runs[3] = make_run(problems=1, solvers="a", slow={"a": 1.1}, repeats=1)
    runs[4] = make_run(problems=1, solvers="a", slow={"a": 0.92})
    assert compare_runs(runs[4], runs[5]).found(Verdict.REGRESSION)
    assert [step.gradually for step in trace_trend(runs).steps] == [True]


@pytest.mark.parametrize("solvers", ["a", "ab"])
def test_a_solver_that_is_mended_but_slower_has_not_just_recovered(make_run, solvers):
    wrong = {trial: {"status": "inaccurate"} for trial in ("p0 a", "p1 a")}

    def conclusion(**mended):
        changes = {}, {"edit": wrong}, mended, mended
        return conclude(trace_trend([make_run(solvers=solvers, **one) for one in changes]), {})

    found = conclusion(slow={"a": 2})
    assert re.match(r"a got .*× slower at run2. The cause may also lie in run1", found.headline)
    assert not found.good
    assert not conclusion(edit={"p0 a": {"peak_memory_mb": 300.0}}).good
    assert conclusion().good
