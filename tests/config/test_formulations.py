import pytest

from svmbench.cli.problem_options import ProblemOptions
from svmbench.config import load_config
from svmbench.errors import InputError
from svmbench.formulation import Task


def swept(**config):
    return {
        data.source.name: [(one.name, one.settings) for one in data.formulations]
        for data in load_config({"datasets": "moons"} | config).datasets
    }


def test_each_formulation_sweeps_only_what_it_reads():
    assert swept(formulation=["c_svc", "nu-SVC", "one_class"], C=[1, 2], nu=0.1) == {
        "moons": [("c_svc", {"C": 1}), ("c_svc", {"C": 2}), ("nu_svc", {"nu": 0.1})],
        "moons (novelty)": [("one_class", {"nu": 0.1})],
    }


def test_a_data_set_overrides_the_config():
    wave = {"builtin": "wave", "formulation": "epsilon_svr", "epsilon": [0, 0.5]}
    assert swept(datasets=["moons", wave], formulation="nu_svc", epsilon=3, C=4) == {
        "moons": [("nu_svc", {"nu": 0.5})],
        "wave": [
            ("epsilon_svr", {"C": 4, "epsilon": 0}),
            ("epsilon_svr", {"C": 4, "epsilon": 0.5}),
        ],
    }


def test_class_weights_go_only_to_classifiers():
    config = {"datasets": "moons", "formulation": ["c_svc", "nu_svr"], "class_weight": "balanced"}
    assert [(one.source.task, one.class_weights) for one in load_config(config).datasets] == [
        (Task.CLASSIFICATION, ("balanced",)),
        (Task.REGRESSION, (None,)),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nu": 0.2}, "no nu in c_svc.* to nu_svc or nu_svr or one_class"),
        ({"formulation": "nu_svr", "epsilon": 0.2}, "no epsilon in nu_svr.* to epsilon_svr"),
        ({"formulation": "one_class", "class_weight": ["balanced"]}, "no class_weight in one_c"),
        ({"formulation": "nu_svc", "nu": 0}, "above 0 and at most 1"),
        ({"formulation": "epsilon_svr", "epsilon": -1}, "from 0 up"),
        ({"formulation": "epsilon_svr", "C": float("inf")}, "needs a finite C"),
        ({"formulation": "epsilon_svm"}, "Did you mean 'epsilon_svr'"),
    ],
)
def test_configs_data_sets_and_options_refuse_alike(settings, message):
    for read in (
        lambda: swept(**settings),
        lambda: swept(datasets={"builtin": "moons", **settings}),
        lambda: ProblemOptions(**settings).problem("moons"),
    ):
        with pytest.raises(InputError, match=message):
            read()


def test_options_pose_their_formulation():
    problem = ProblemOptions(formulation="nu_svr", nu=0.25, C=2).problem("wave")
    qp = problem.pose(problem.dataset.split())
    assert qp.n == 800
    assert qp.totals.tolist() == [[100, -100]]
