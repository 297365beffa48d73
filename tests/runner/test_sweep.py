"""What a second run reuses, and what it must not."""

import shutil
from pathlib import Path

import pytest
from sklearn.svm import SVC

from svmbench import InputError, certify, formulate
from svmbench.config import load_config
from svmbench.datasets import load
from svmbench.runner import Progress, retime, run_sweep
from svmbench.store import load_alpha, open_run
from svmbench.store.records import read_records


class Heard(Progress):
    def __init__(self):
        self.notices, self.ran = [], []

    def notice(self, text):
        self.notices.append(text)

    def begin(self, planned, reused):
        self.reused = reused

    def finish_trial(self, row):
        self.ran.append(row.solver)


def sweep(settings, folder, **options):
    heard = Heard()
    return run_sweep(load_config(settings), folder, progress=heard, **options), heard


@pytest.fixture(scope="module")
def first(tmp_path_factory, plugin, tiny):
    folder = tmp_path_factory.mktemp("first")
    log = str(folder / "log")
    settings = tiny(*(plugin("exact", mark, log=log, mark=mark) for mark in "ab"), repeats=3)
    return settings, sweep(settings, folder / "run")[0], Path(log).read_text().split()


@pytest.fixture
def copy(first, tmp_path):
    return shutil.copytree(first[1].folder, tmp_path / "run")


def test_a_row_agrees_with_libsvm(first):
    settings, run, _ = first
    data = load_config(settings).datasets[0]
    split = load(data.source, data.seed).split(20)
    model = SVC(gamma=5, tol=1e-10).fit(split.X, split.y)
    row = run.frame.iloc[0]
    assert row.n_support == model.n_support_.sum()
    assert row.bias == pytest.approx(model.intercept_[0], abs=1e-5)
    assert row.train_accuracy == model.score(split.X, split.y)
    assert row.test_accuracy == model.score(split.X_test, split.y_test)
    assert (row.sv_jaccard, row.sv_conflicts, row.prediction_agreement) == (1, 0, 1)
    assert row.time_s == run.timings.time_s[:3].median()
    assert (run.timings.calibration_s > 0).all()
    alpha = load_alpha(run.folder, row.trial)
    assert certify(formulate(split.X, split.y, gamma=5), alpha).gap < 1e-9


def test_repeats_are_interleaved(first):
    assert "".join(first[2]).endswith("ababab")


def test_only_what_is_new_runs(first, copy, plugin):
    settings, run, _ = first
    a, b = settings["solvers"]
    again, heard = sweep(settings | {"solvers": [b, plugin("exact", "c"), a]}, copy)
    assert (heard.reused, heard.ran) == (2, ["c"])
    assert again.frame.solver.tolist() == ["b", "c", "a"]
    assert again.frame.time_s[2] == run.frame.time_s[0]
    fewer, heard = sweep(settings | {"solvers": [b]}, copy)
    assert (fewer.frame.solver.tolist(), heard.ran) == (["b"], [])


def test_retiming_replaces_those_rows_only(first, copy):
    settings, run, _ = first
    again = retime(load_config(settings), copy, [run.frame.trial[1]])
    assert (again.frame.time_s == run.frame.time_s).tolist() == [True, False]
    assert len(again.timings) == len(run.timings)


@pytest.mark.parametrize("change", ["solvers", "data", "code", "fresh"])
def test_a_run_that_would_lose_results_is_archived_whole(first, copy, monkeypatch, change):
    settings, run, _ = first
    (copy / "report.md").write_text("the first report")
    if change == "solvers":
        settings = settings | {"solvers": settings["solvers"][1:]}
    elif change == "data":
        settings = settings | {"seed": 7}
    elif change == "code":
        monkeypatch.setattr("svmbench.runner.fingerprint.own_code", lambda: "edited")
    _, progress = sweep(settings, copy, fresh=change == "fresh")

    (archive,) = copy.glob("previous-*")
    assert f"The earlier results are archived in {archive}." in progress.notices
    assert progress.reused == (change == "solvers")
    archived = open_run(archive)
    assert archived.frame.equals(run.frame) and archived.timings.equals(run.timings)
    assert archived.info == run.info
    trial = run.frame.trial[0]
    assert load_alpha(archive, trial).tolist() == load_alpha(run.folder, trial).tolist()
    assert (archive / "report.md").read_text() == "the first report"


def test_resuming_extending_and_retiming_archive_nothing(first, copy, plugin):
    settings, run, _ = first
    retime(load_config(settings), copy, [run.frame.trial[1]])
    sweep(settings, copy)
    extended = settings | {"solvers": [*settings["solvers"], plugin("exact", "c")], "C": [1, 2]}
    assert sweep(extended, copy)[1].reused == 2
    assert not list(copy.glob("previous-*"))


def test_an_archive_holds_no_stale_records(first, copy):
    settings = first[0]
    for solver in settings["solvers"]:
        assert sweep(settings | {"solvers": [solver]}, copy)[1].reused == 1
    archived_rows = (
        [r.row for r in read_records(path) if r.row] for path in copy.glob("previous-*")
    )
    assert sorted([row.solver for row in rows] for rows in archived_rows) == [["a"], ["a", "b"]]


def test_a_trial_that_is_never_reused_is_archived_only_with_a_finished_run(tmp_path, tiny):
    (tmp_path / "mine.py").write_text(
        "import os\n"
        "def crash(qp, tolerance): os._exit(1)\n"
        "def spawn(qp, tolerance): os.system('exit'); return 0 * qp.q\n"
    )
    crashing, spawning = (f"{tmp_path}/mine.py:{name}" for name in ("crash", "spawn"))
    directory = tmp_path / "run"
    for solvers in ([crashing], [crashing], [crashing, spawning]):
        sweep(tiny(*solvers, tolerance="default"), directory)
    journal = directory / "trials.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join(line for line in lines if b"crashed" not in line))
    settings = tiny(crashing, spawning, tolerance="default")
    assert sweep(settings, directory)[1].reused == 0
    assert not list(directory.glob("previous-*"))
    sweep(settings, directory)
    assert len(list(directory.glob("previous-*"))) == 1


def test_a_line_cut_short_costs_only_its_trial(first, copy):
    journal = copy / "trials.jsonl"
    journal.write_bytes(journal.read_bytes()[:-40])
    assert open_run(copy).frame.solver.tolist() == ["a"]
    again, heard = sweep(first[0], copy)
    assert (heard.ran, again.frame.solver.tolist()) == (["b"], ["a", "b"])


def test_another_machine_reuses_nothing(first, copy, monkeypatch):
    monkeypatch.setattr("platform.node", lambda: "elsewhere")
    assert sweep(first[0], copy)[1].reused == 0


def test_jobs_give_the_same_answers_and_stay_within_the_cores(first, tmp_path, monkeypatch):
    monkeypatch.setattr("svmbench.runner.sweep.usable_cores", lambda: 2)
    run, heard = sweep(first[0] | {"C": [1, 2, 3]}, tmp_path, jobs=64)
    assert run.info.jobs == 2
    assert any("--jobs 2, not 64" in notice for notice in heard.notices)
    assert run.frame.C.tolist() == [1, 1, 2, 2, 3, 3]
    assert run.frame.objective[0] == pytest.approx(first[1].frame.objective[0], rel=1e-12)


def test_a_loose_sweep_is_measured_against_a_tight_reference(tmp_path, plugin, tiny, monkeypatch):
    monkeypatch.setattr("svmbench.runner.batch.AUTOMATIC_SOLVER", plugin("exact")["name"])
    frame = sweep(tiny(plugin("Scripted", slack=5000), tolerance="default"), tmp_path)[0].frame
    assert (frame.status[0], frame.tolerance[0]) == ("inaccurate", "default")
    assert frame.gap[0] > 1e-3
    assert frame.sv_jaccard[0] > 0.5


def test_bad_data_stops_a_run_before_it_touches_the_folder(first, copy, tmp_path):
    (tmp_path / "one.csv").write_text("x,y\n1,0\n2,0\n3,0\n")
    with pytest.raises(InputError):
        sweep(first[0] | {"datasets": [{"path": str(tmp_path / "one.csv")}]}, copy, fresh=True)
    assert len(open_run(copy).frame) == 2


def test_a_reused_timeout_still_spares_the_larger_samples(tmp_path, plugin, tiny):
    settings = tiny(plugin("slow", seconds=600), tolerance="default", limits={"time": 0.3})
    sweep(settings, tmp_path)
    larger = {"datasets": [{"builtin": "moons", "samples": [20, 40]}]}
    run, heard = sweep(settings | larger, tmp_path)
    assert heard.reused == 1
    assert "smaller sample (20 rows)" in run.frame.message[1]
