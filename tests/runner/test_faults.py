"""One sweep meets every fault, each followed by a sound trial of the same plug-in."""

import psutil
import pytest

from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.runner.faults import over_memory

FAULTS = {
    "hang": ("timeout", "time limit of 4 s"),
    "segfault": ("crashed", "SIGSEGV"),
    "fork_and_segfault": ("crashed", "SIGSEGV"),
    "exit": ("crashed", "exited with code 3"),
    "memory": ("out_of_memory", "memory limit of 100 MB"),
    "allocation": ("out_of_memory", "allocation failed"),
    "flood": ("certified", ""),
    "children": ("certified", ""),
    "mutate": ("inaccurate", "The gap is 1.0"),
    "nan": ("error", "NaN"),
    "shape": ("error", "shape (19,)"),
    "raise": ("error", "RuntimeError: =HYPERLINK"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("faults")


@pytest.fixture(scope="module")
def rows(folder, plugin, tiny):
    solvers = [plugin("cheat"), plugin("Scripted", "huge", needs=80 * 2**30)]
    for fault in FAULTS:
        solvers.append(plugin("faulty", fault, fault=fault, pids=str(folder / "pids")))
        solvers.append(plugin("faulty", f"after {fault}"))
    (folder / "bomb.py").write_text("import os\nos.abort()\ndef solve(qp, tolerance): ...\n")
    solvers.append({"name": f"{folder}/bomb.py:solve", "label": "bomb"})
    before = psutil.Process().children()
    config = load_config(tiny(*solvers, limits={"time": 4, "memory": 100 * 2**20}))
    frame = run_sweep(config, folder / "run").frame
    # Not equality: joblib's workers from an earlier test end by themselves after idling.
    assert set(psutil.Process().children()) <= set(before)
    return frame.set_index("solver")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_gets_its_row_and_spares_the_next_trial(rows, fault):
    status, cause = FAULTS[fault]
    assert rows.status[fault] == status
    assert cause in rows.message[fault]
    assert rows.status[f"after {fault}"] == "certified"
    assert rows.objective[f"after {fault}"] == pytest.approx(rows.objective["flood"])


def test_children_are_ended_even_in_a_session_of_their_own(rows, folder, gone, eventually):
    pids = (folder / "pids").read_text().split()
    assert len(pids) >= 3
    eventually(lambda: gone(pids))


def test_a_solver_cannot_vouch_for_itself(rows):
    assert rows.loc["cheat", ["status", "claimed_success", "gap"]].tolist() == ["inaccurate", 1, 1]
    assert rows.sv_jaccard["cheat"] == 0
    assert rows.sv_conflicts["cheat"] > 0


def test_what_cannot_fit_is_refused_with_its_size(rows):
    assert rows.status["huge"] == "out_of_memory"
    assert "80.0 GB" in rows.message["huge"]


def test_a_crash_on_import_is_a_row(rows):
    assert rows.status["bomb"] == "crashed"
    assert "did not load" in rows.message["bomb"]


def test_larger_samples_are_not_waited_for(tmp_path, plugin, tiny):
    stuck = plugin("slow", seconds=600, from_rows=20)
    settings = tiny(stuck, samples=[40, 10, 20], limits={"time": 0.7})
    frame = run_sweep(load_config(settings), tmp_path).frame
    assert frame.n_samples.tolist() == [10, 20, 40]
    assert frame.status.tolist() == ["certified", "timeout", "timeout"]
    assert "smaller sample (20 rows)" in frame.message[2]


def test_a_small_limit_is_not_written_as_zero():
    assert over_memory(20 * 1024).message == "It passed the memory limit of 20.0 kB."
