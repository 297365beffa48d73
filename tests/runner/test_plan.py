from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmbench import InputError, load_results
from svmbench.config import load_config
from svmbench.runner import Progress, plan, run_sweep
from svmbench.runner.plan import make_plan


def test_a_key_follows_everything_that_was_asked(tmp_path, plugin):
    path = tmp_path / "data.csv"
    table = pd.DataFrame({"x": np.arange(12.0), "y": np.arange(12) % 2})

    def key(**changes):
        table.to_csv(path, index=False)
        usual = {"datasets": [{"path": str(path), "label": "y"}], "solvers": [plugin("exact")]}
        return make_plan(load_config(usual | changes)).trials[0].key

    assert key() == key(name="renamed")
    keys = [key(), key(C=2), key(seed=1), key(repeats=2), key(limits={"time": 5})]
    keys += [key(limits={"memory": "1GB"}), key(solvers=[plugin("exact", mark="x")])]
    table.loc[0, "x"] = 0.5
    assert len({*keys, key()}) == len(keys) + 1


def test_trials_have_the_names_by_which_the_first_release_matches_baselines():
    saved = Path(__file__).parents[1] / "store" / "format_1"
    rows = [trial.row for trial in make_plan(load_config(saved / "sweep.yaml")).trials]
    baseline = load_results(saved)
    assert [row.trial for row in rows] == baseline.trial.tolist()
    assert [row.problem for row in rows] == baseline.problem.tolist()


@pytest.mark.parametrize(("kept_bytes", "times"), [(plan._KEPT_BYTES, 1), (0, 2)])
def test_a_problem_is_formulated_once_unless_it_is_too_big_to_keep(
    tmp_path, monkeypatch, tiny, plugin, kept_bytes, times
):
    posed, formulate = [], plan.formulate
    monkeypatch.setattr(plan, "_KEPT_BYTES", kept_bytes)
    monkeypatch.setattr(
        plan, "formulate", lambda *a, **k: posed.append(k["C"]) or formulate(*a, **k)
    )
    frame = run_sweep(load_config(tiny(plugin("exact"), C=[1, 2])), tmp_path).frame
    assert (posed, set(frame.status)) == ([1, 2] * times, {"certified"})


def test_data_that_changes_during_a_run_stops_it(tmp_path, monkeypatch, plugin):
    def write(first):
        pd.DataFrame({"x": [first, *np.arange(11) / 3], "y": [0, 1] * 6}).to_csv(path, index=False)

    class Editor(Progress):
        def begin(self, planned, reused):
            write(7.5)

    path = tmp_path / "data.csv"
    write(0.5)
    monkeypatch.setattr(plan, "_KEPT_BYTES", 0)
    config = load_config({"datasets": [str(path)], "solvers": [plugin("exact")]})
    with pytest.raises(InputError, match="changed during the run"):
        run_sweep(config, tmp_path / "run", progress=Editor())
