from svmbench.config import load_config
from svmbench.runner import run_sweep
from svmbench.runner.processes.certifier import Certifier


def test_an_answer_whose_certifier_is_lost_is_not_saved_as_certified(
    tmp_path, monkeypatch, plugin, tiny
):
    def lost(self, problem, *_):
        return self._ask(problem, "no_such_method")

    monkeypatch.setattr(Certifier, "explain", lost)
    run = run_sweep(load_config(tiny(plugin("exact"))), tmp_path)
    assert run.frame.status.tolist() == ["error"]
    assert "The certificate, not the solver, failed" in run.frame.message[0]
    assert run.frame.time_s.isna().all()
    assert run.timings.empty
