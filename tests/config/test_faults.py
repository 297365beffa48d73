"""How a faulty config is refused."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmbench.config import load_config
from svmbench.config.document import MAX_BYTES
from svmbench.config.entries import DatasetEntry
from svmbench.config.sweep_file import SweepFile
from svmbench.errors import InputError


def test_every_fault_at_once_with_its_line_key_and_remedy(refusal):
    heading, *faults = refusal("""
        datasets:
          - breast_cancr
          - path: churn.csv
            scale: standrd
        kernel: rbf
        C:
          - 1
          - -1
        solvers:
          - osqpp
          - name: osqp
            options:
              polishng: true
        C: 2
    """).splitlines()
    assert heading.endswith("sweep.yaml has 7 errors.")
    expected = [
        ("line 2: datasets[0]:", "Did you mean 'breast_cancer'?"),
        ("line 4: datasets[1].scale:", "Did you mean 'standard'?"),
        ("line 5: kernel:", "Did you mean 'kernels'?"),
        ("line 8: C[1]:", "positive number"),
        ("line 10: solvers[0]:", "Did you mean 'osqp'?"),
        ("line 13: solvers[1].options.polishng:", "Did you mean 'polishing'?"),
        ("line 14: C:", "line 6 and line 14"),
    ]
    for fault, (place, remedy) in zip(faults, expected, strict=True):
        assert f"sweep.yaml, {place}" in fault and remedy in fault


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("gamma: 0.1", "belongs under kernels"),
        ("kernels: sigmoid", "not positive semidefinite"),
        ("kernels: {name: poly, coef0: -1}", "not positive semidefinite"),
        ("kernels: {gamma: 1}", "'name' is required"),
        ("kernels: []", "empty"),
        ("C: 0,5", "Decimals take a point"),
        ("C: nan", "positive number"),
        ("C: [1, null]", "no value"),
        ("tolerance: 1", "between 0 and 1"),
        ("threads: 1.5", "whole number"),
        ("repeats: [1, 2]", "not a list"),
        ("limits: {memory: 4}", "with its unit"),
        ("limits: {time:30}", "space after the colon"),
        ("limits: 30", "time, memory"),
        ("class_weight: {a: 0}", "above 0"),
        ("solvers: [smo, {name: osqp, label: smo}]", "its own label"),
        ("solvers: {name: osqp, rho: 1}", "under options"),
        ("solvers: {name: mine.py:solve, options: {step: off}}", "true or false"),
        ("seed: !!python/object/apply:int [1]", "not supported"),
        ("\tseed: 1", "not tabs"),
        ('name: "C:\\data"', "single quotes"),
        ("---", "one document"),
        ("```", "Markdown fence"),
    ],
)
def test_a_bad_setting(refusal, line, cause):
    message = refusal(f"datasets: iris\n{line}\n")
    assert "line 2" in message and cause in message


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("chrun.csv", "Did you mean 'churn.csv'?"),
        ("{label: y}", "one of builtin, path"),
        ("{path: churn.csv, builtin: iris}", "not builtin and path"),
        ("{path: churn.csv, test: churn.csv, test_fraction: 0.1}", "not both"),
        ("{path: churn.csv, test_fraction: 25}", "such as 0.25"),
        ("{path: churn.csv, options: {rows: 5}}", "built-in"),
        ("{name: moons, options: {rws: 5}}", "Did you mean 'rows'?"),
        ("{name: moons, options: {rows: -5}}", "whole number"),
        ("{builtin: iris, rows: 5}", "datasets.rows: iris has no option 'rows'"),
        ("{builtin: moons, rws: 5}", "Did you mean 'rows'?"),
        ("{path: churn.csv, spellings: exakt}", "Did you mean 'exact'?"),
        ("{url: churn.csv}", "use 'path'"),
        ("{name: iris, kernels: [rbf, precomputed]}", "other kernels"),
        ("[iris, {name: iris, C: 2}]", "its own name"),
    ],
)
def test_a_bad_data_set(refusal, entry, cause):
    assert cause in refusal(f"datasets: {entry}")


def test_a_misspelt_required_key_is_one_fault(refusal):
    assert refusal("dataset: iris").endswith(
        "line 1: dataset: Unknown key. Did you mean 'datasets'?"
    )
    assert "'datasets' is required" in refusal("")


@pytest.mark.parametrize(
    "name", ["..", "../up", "/tmp/x", "a/b", "a\\b", "C:x", ".git", "a\n", "é" * 101]
)
def test_a_name_cannot_leave_the_results_folder(name):
    with pytest.raises(InputError, match="cannot name a folder"):
        load_config({"name": name, "datasets": "iris"})


def test_nor_can_a_name_taken_from_the_file(tmp_path):
    (tmp_path / "...yaml").write_text("datasets: iris")
    assert load_config(tmp_path / "...yaml").name == "run"


def test_a_missing_or_binary_file(tmp_path, refusal):
    with pytest.raises(InputError, match="Cannot read the config"):
        load_config(tmp_path / "none.yaml")
    assert "Save it as UTF-8" in refusal(b"\x89PNG\x00")


def test_a_no_break_space_is_named(refusal):
    assert "no-break space" in refusal("name:\xa0pasted\ndatasets: iris\n")


@pytest.mark.parametrize(
    "line",
    [
        "datasets: 'ftp://me:hunter2@127.0.0.1/a.csv?token=hunter2'",
        "datasets: {path: churn.csv, test: 's3://me:hunter2@bucket/a.csv'}",
        "datasets: {builtin: 'http://me:hunter2@127.0.0.1/a.csv'}",
        "datasets: {'http://me:hunter2@127.0.0.1/a.csv': 1}",
        f"datasets: {{path: churn.csv, samples: 'http://me:hunter2{'x' * 60}@127.0.0.1/'}}",
        "datasets: absent.csv",
        "datasets: .",
        "{datasets: iris, solvers: 'absent.py:solve'}",
        "{datasets: iris, solvers: 'mine.py:solv'}",
    ],
)
def test_secrets_and_folders_stay_out_of_messages(refusal, tmp_path, line):
    message = refusal(line)
    assert "hunter2" not in message and str(tmp_path.parent) not in message


def test_control_codes_stay_out_of_messages(refusal):
    assert "\x1b" not in refusal('datasets: iris\n"\\e[2J": 1')


def test_limits(refusal):
    assert "256 KiB" in refusal("datasets: iris\n#" + "x" * MAX_BYTES)
    doubling = [f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]" for i in range(12)]
    assert "aliases expanded" in refusal("\n".join(["a0: &a0 1", *doubling]))
    assert "contains itself" in refusal("datasets: &a [*a]")
    assert "contains itself" in refusal("datasets: &a {<<: *a}")
    assert "levels deep" in refusal("datasets: " + "[" * 600 + "]" * 600)


def test_too_many_trials_are_refused_before_they_are_made(load, refusal):
    many = list(range(1, 101))
    sweep = f"datasets: iris\nsolvers: smo\nC: {many}\nthreads: {many}\nseed: "
    assert len(load(f"{sweep}{many[:10]}").datasets) == 10
    assert "110,000 trials" in refusal(f"{sweep}{many[:11]}")
    kernels = f"{{name: poly, gamma: {many}, degree: {many}, coef0: {many}}}"
    assert "1,000,000 trials" in refusal(f"datasets: iris\nsolvers: smo\nkernels: {kernels}")


_WORDS = st.sampled_from(["iris", "rbf", "smo", "", "a\0", "1e999", "name", "x.py:f", "4GB"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=2),
    max_leaves=4,
)


@given(_VALUES)
def test_any_value_under_any_key_loads_or_is_refused(value):
    configs = [{"datasets": "iris", key: value} for key in SweepFile.model_fields]
    configs += [{"datasets": {"name": "iris", key: value}} for key in DatasetEntry.model_fields]
    for config in configs:
        with suppress(InputError):
            assert load_config(config).datasets
