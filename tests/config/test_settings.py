"""What a valid config resolves to."""

import json
from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.config import KernelSettings, Limits, load_config, parse_duration, parse_size
from svmbench.datasets import load as load_dataset

SPELLINGS = "[1e-3, 1.0e-3, 1e6, 1.0e6, inf, .inf]"


def penalties(data):
    return tuple(one.C for one in data.formulations)


def test_only_datasets_is_required(load):
    config = load("datasets: iris")
    (iris,) = config.datasets
    assert (config.name, config.seed, config.repeats) == ("sweep", 0, 5)
    assert (config.tolerances, config.threads, config.limits) == ((1e-6,), (1,), Limits(60, None))
    labels = [solver.label for solver in config.solvers]
    assert labels == ["smo", "cvxopt", "quadprog", "osqp", "cvxpy", "sklearn"]
    assert (iris.kernels, penalties(iris), iris.samples) == (
        (KernelSettings("rbf", "scale"),),
        (1,),
        (None,),
    )
    assert (iris.source.builtin, iris.source.test_fraction) == ("iris", 0.25)


def test_a_full_config(load, tmp_path):
    config = load("""
        name: full
        datasets:
          - breast_cancer
          - {path: churn.csv, label: left, positive: 1, samples: [2, all], C: 5, kernels: linear}
        kernels: [linear, {name: rbf, gamma: [scale, 0.1]}, {name: poly, degree: 2, coef0: 1}]
        C: [1, 100, inf]
        class_weight: [none, balanced, {1: 2}]
        solvers:
          - {name: osqp, label: polished, options: {polishing: true}}
          - mine.py:solve
        tolerance: [1e-3, default]
        limits: {time: 2min, memory: 4GB}
    """)
    cancer, churn = config.datasets
    assert cancer.kernels == (
        KernelSettings("linear"),
        KernelSettings("rbf", "scale"),
        KernelSettings("rbf", 0.1),
        KernelSettings("poly", "scale", 2, 1.0),
    )
    assert (penalties(cancer), cancer.class_weights) == (
        (1, 100, inf),
        (None, "balanced", {"1": 2}),
    )
    assert (penalties(churn), churn.kernels, churn.samples) == (
        (5,),
        (KernelSettings("linear"),),
        (2, None),
    )
    assert (churn.source.name, churn.source.path) == ("churn", tmp_path / "churn.csv")
    assert [(one.name, one.label, one.options) for one in config.solvers] == [
        ("osqp", "polished", {"polishing": True}),
        (f"{tmp_path.resolve() / 'mine.py'}:solve", "mine.py:solve", {}),
    ]
    assert (config.tolerances, config.limits) == ((1e-3, None), Limits(120, 4 * 2**30))


def test_every_spelling_of_a_float(load):
    config = load(f"""
        datasets: iris
        C: {SPELLINGS}
        solvers: {{name: mine.py:solve, options: {{sizes: [{SPELLINGS}]}}}}
    """)
    assert (1e-3, 1e6, inf) == penalties(config.datasets[0])
    sizes = config.solvers[0].options["sizes"]
    assert sizes == [1e-3, 1e-3, 1e6, 1e6, inf, inf]
    assert {type(size) for size in sizes} == {float}


@given(
    st.floats(min_value=1e-300, max_value=1e300), st.sampled_from(["{!r}", "{:.17e}", "{:.17G}"])
)
def test_a_number_as_text_keeps_its_value(value, form):
    assert (value,) == penalties(
        load_config({"datasets": "iris", "C": form.format(value)}).datasets[0]
    )


@pytest.mark.parametrize(
    ("written", "value"),
    [("7", 7), ("010", 10), ("'7'", "7"), ("no", False), ("'off'", "off"), ("~", None), ("x", "x")],
)
def test_an_option_is_typed_by_how_it_is_written(load, written, value):
    config = load(f"datasets: iris\nsolvers: {{name: mine.py:solve, options: {{step: {written}}}}}")
    step = config.solvers[0].options["step"]
    assert (step, type(step)) == (value, type(value))


@pytest.mark.parametrize("label", ["yes", "no", "true", "off", "01", "1.50", "12:30", "2024-01-02"])
def test_a_label_stays_as_written(load, label):
    config = load(f"datasets:\n  path: churn.csv\n  positive: {label}")
    assert config.datasets[0].source.positive == (label,)


def test_positive_yes_finds_the_label_in_the_file(load):
    for positive, classes in (("yes", ("no", "yes")), ("no", ("yes", "no"))):
        config = load(f"datasets: {{path: churn.csv, positive: {positive}, test_fraction: 0}}")
        assert load_dataset(config.datasets[0].source, 0).classes == classes


def test_lists_sweep_and_name_what_they_make(load):
    config = load("""
        seed: [3, 4]
        datasets:
          - {name: moons, rows: [100, 1e3]}
          - {path: churn.csv, scale: [none, minmax], drop: [a, b]}
        kernels: {name: [linear, rbf], gamma: [1, 2]}
        solvers: [smo, SMO, {name: mine.py:solve, label: mine, options: {step: [1, 2]}}]
    """)
    assert [(one.source.name, one.seed) for one in config.datasets] == [
        (f"{name} (seed={seed})", seed)
        for name in (
            *("moons (rows=100)", "moons (rows=1000)"),
            *("churn (scale=none)", "churn (scale=minmax)"),
        )
        for seed in (3, 4)
    ]
    last = config.datasets[-1]
    assert (last.source.scale, last.source.drop, len(last.kernels)) == ("minmax", ("a", "b"), 3)
    assert {one.label: one.options for one in config.solvers} == {
        "smo": {},
        "mine (step=1)": {"step": 1},
        "mine (step=2)": {"step": 2},
    }


def test_a_swept_secret_stays_out_of_labels(load, tmp_path):
    (tmp_path / "any.py").write_text("def solve(qp, tolerance, **options): ...")
    config = load("datasets: iris\nsolvers: {name: any.py:solve, options: {api_key: [abc, xyz]}}")
    assert {one.label: one.options["api_key"] for one in config.solvers} == {
        "any.py:solve (api_key=#1)": "abc",
        "any.py:solve (api_key=#2)": "xyz",
    }


def test_the_settings_that_settle_doubts_reach_the_source(load):
    config = load("datasets: {path: churn.csv, keep: a, encoding: cp1250, spellings: Exact}")
    source = config.datasets[0].source
    assert (source.keep, source.encoding, source.spellings) == (("a",), "cp1250", "exact")


def test_anchors_and_merges(load):
    config = load("""
        datasets:
          - &first {name: a, builtin: iris, C: [1, 2]}
          - {name: b, <<: *first}
    """)
    assert [(one.source.name, penalties(one)) for one in config.datasets] == [
        ("a", (1, 2)),
        ("b", (1, 2)),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(load, encoding):
    assert load("name: café\r\ndatasets:\r\n  - iris\r\n".encode(encoding)).name == "café"


def test_a_file_is_found_in_the_data_folder(load, tmp_path, monkeypatch):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "far.svm.gz").touch()
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path / "store"))
    source = load("datasets: data/far.svm.gz").datasets[0].source
    assert (source.name, source.path) == ("far", tmp_path / "store" / "far.svm.gz")


def test_a_dict_takes_arrays_and_is_left_as_it_was():
    X, y = np.eye(4), np.array([0, 0, 1, 1])
    given = {"datasets": [{"X": X, "y": y}], "C": np.logspace(0, 1, 2), "threads": range(1, 3)}
    config = load_config(given)
    assert config.datasets[0].source.X is X
    assert (config.name, penalties(config.datasets[0]), config.threads) == ("run", (1, 10), (1, 2))
    assert (list(given), list(given["datasets"][0])) == (["datasets", "C", "threads"], ["X", "y"])
    assert "X" not in config.as_json()["datasets"][0]["source"]


def test_the_record_is_strict_json_without_folders_or_secrets(load, tmp_path):
    config = load("""
        datasets: [churn.csv, "http://me:secret@127.0.0.1/a.csv?token=secret"]
        C: inf
        solvers: mine.py:solve
    """)
    record = json.dumps(config.as_json(), allow_nan=False)
    assert '"C": "inf"' in record and "http://127.0.0.1/a.csv" in record
    assert "secret" not in record and tmp_path.name not in record


@pytest.mark.parametrize(
    ("written", "size"),
    [("4GB", 2**32), ("512 MiB", 2**29), ("1.5g", 3 * 2**29), ("2kb", 2048), (2e9, 2 * 10**9)],
)
def test_sizes(written, size):
    assert parse_size(written) == size


@pytest.mark.parametrize(
    ("written", "seconds"), [(30, 30), ("90 s", 90), ("500ms", 0.5), ("2h", 7200)]
)
def test_durations(written, seconds):
    assert parse_duration(written) == seconds
