"""A run's folder as a config."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from svmbench import InputError
from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.store import RunInfo
from svmbench.store.writing import hold_folder

ROOT = Path(__file__).parents[2]


def saved(config, folder):
    with hold_folder(folder) as writer:
        writer.begin(RunInfo(config.name, written=config.written), [], [])
    return folder


def test_a_moved_folder_runs_the_same_trials_to_the_same_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study").mkdir()
    Path("study/rows.csv").write_text(
        "x,y\n" + "".join(f"{i / 9},{i % 3 // 2}\n" for i in range(20))
    )
    Path("study/mine.yaml").write_text(
        f"datasets: [{{path: {tmp_path}/study/rows.csv, name: 1.50}}, iris]\n"
        "solvers: [{name: sklearn, options: {shrinking: false}}]\nseed: 3\nrepeats: 1\n"
    )
    first = run_sweep(load_config("study/mine.yaml"), "first")
    Path("study/mine.yaml").unlink()
    again = run_sweep(load_config(shutil.move("first", "moved")), "again")
    columns = ["trial", "solver_options", "objective"]
    assert again.frame[columns].equals(first.frame[columns]) and again.info.name == "mine"
    assert str(tmp_path) not in Path("moved/run.json").read_text()


def test_a_dict_and_the_examples_come_back_as_they_were(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    given = {
        "datasets": {"builtin": "iris", "class_weight": [None, "balanced"], "name": 'α: "x", [y]'},
        "C": np.array([1e-7, np.inf]),
        "threads": range(1, 3),
        "trace": True,
    }
    for at, config in enumerate([given, "configs/sweep.yaml", "examples/program/sweep.yaml"]):
        config = load_config(config)
        assert load_config(saved(config, tmp_path / str(at))).as_json() == config.as_json()


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        ({"url": "https://example.org/d.csv?token=hunter22"}, "URL's query"),
        ({"X": np.eye(4), "y": [0, 1, 0, 1]}, "came as arrays"),
    ],
)
def test_what_was_not_saved_is_not_guessed(tmp_path, dataset, message):
    folder = saved(load_config({"datasets": [dataset]}), tmp_path)
    assert "hunter22" not in (folder / "run.json").read_text()
    with pytest.raises(InputError, match=message):
        load_config(folder)


@pytest.mark.parametrize("suite", ["kernel", "linear"])
def test_a_suite_names_a_public_address_and_prefers_a_local_copy(suite, tmp_path, monkeypatch):
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path))
    (tmp_path / "a9a.svm.gz").touch()
    local, *others = (one.source for one in load_config(ROOT / f"configs/{suite}.yaml").datasets)
    assert (local.name, local.path, local.url) == ("a9a", tmp_path / "a9a.svm.gz", None)
    assert all(source.url.startswith("https://") and not source.path for source in others)
    assert (others[-2].name, others[-2].positive) == ("mnist_5k", tuple("02468"))
