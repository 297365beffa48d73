from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from svmbench.datasets import Source, load
from svmbench.formulation import Task, formulate

REGRESSION, NOVELTY = {"task": Task.REGRESSION}, {"task": Task.NOVELTY}
X = np.array([[0.5 * at + 0.25, (7 * at % 12) + 0.5] for at in range(12)])
GRADES = [3, 4, 10] * 4
PRICES = [1.5 * at - 4.25 for at in range(12)]


def csv(header=True, **columns):
    return pd.DataFrame({"a": X[:, 0], "b": X[:, 1], **columns}).to_csv(index=False, header=header)


def saved(write):
    write(file := BytesIO())
    return file.getvalue()


def every_format(y):
    """The rows of X with these labels, or with none."""
    extra = {} if y is None else {"y": y}
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], **extra})
    rows = frame.to_numpy().tolist()
    arff = "@relation r\n" + "".join(f"@attribute {name} numeric\n" for name in frame) + "@data\n"
    return {
        "csv": csv(**extra),
        "no header": csv(False, **extra),
        "decimal commas": frame.to_csv(index=False, sep=";", decimal=","),
        "parquet": saved(frame.to_parquet),
        "xlsx": saved(lambda file: frame.to_excel(file, index=False)),
        "npz": saved(lambda file: np.savez(file, X=X, **extra)),
        "svmlight": "".join(f"{''.join(map(str, y))} 1:{a} 2:{b}\n" for a, b, *y in rows),
        "arff": arff + csv(False, **extra),
        "sparse arff": arff
        + "".join("{" + ",".join(f"{i} {v}" for i, v in enumerate(row)) + "}\n" for row in rows),
    }


@pytest.mark.parametrize("kind", every_format(None))
@pytest.mark.parametrize(
    ("labels", "task", "expected"),
    [(GRADES, {}, [0, 1, 2] * 4), (PRICES, REGRESSION, PRICES), (None, NOVELTY, None)],
)
def test_every_format_holds_every_kind_of_label(read, kind, labels, task, expected):
    content = every_format(labels)[kind]
    split = read(content, "data", test=content, **task).split()
    for rows, y in ((split.X, split.y), (split.X_test, split.y_test)):
        np.testing.assert_array_equal(rows.toarray() if sparse.issparse(rows) else rows, X)
        assert (None if y is None else y.tolist()) == expected


def test_several_classes_are_named_in_order_and_weighted_by_name(read):
    dataset = read(csv(grade=GRADES))
    assert dataset.classes == ("3", "4", "10")
    assert dataset.coded_weights({"10.0": 5}) == {0: 1, 1: 1, 2: 5}
    assert "3 classes, 3 (4), 4 (4), 10 (4)" in dataset.description
    assert sorted(dataset.split(dataset.least_rows).y) == [0, 1, 2]


def test_every_class_is_trained_on_however_much_is_held_out(read):
    assert set(read(csv(grade=GRADES), test_fraction=0.9).split().y) == {0, 1, 2}


def test_the_smallest_sample_of_many_classes_can_be_posed():
    dataset = load(Source("faces", X=np.arange(200.0)[:, None], y=np.arange(200) % 40))
    split = dataset.split(dataset.least_rows)
    assert len(formulate(split.X, split.y)) == 40 * 39 / 2


def test_positive_makes_two_classes(read, refusal):
    content = csv(grade=GRADES)
    assert "no class '6'" in refusal(content, positive=("6",))
    assert "no negative class" in refusal(content, positive=("3", "4", "10"))
    assert read(content, positive=("4.0", "10")).split().y.tolist() == [-1, 1, 1] * 4


def test_none_is_a_class_if_the_label_has_it(read):
    dataset = read(csv(label=["mild", "none", "severe"] * 4), positive=("none",))
    assert dataset.classes == ("mild, severe", "none")


def test_positive_none_says_that_fractions_are_classes(read, refusal):
    content = csv(label=[0.5, 1.5, 2.5] * 4)
    assert "--positive none" in refusal(content)
    assert read(content, positive=("none",)).classes == ("0.5", "1.5", "2.5")


@pytest.mark.parametrize(
    ("content", "settings", "remedy"),
    [
        (csv(price=PRICES), {}, "--formulation epsilon_svr"),
        (csv(price=PRICES), {"label": "price"}, "--formulation epsilon_svr"),
        ("".join(f"{at % 25} 1:{at}\n" for at in range(30)), {}, "--formulation epsilon_svr"),
        (csv(label=["cat", "dog"] * 6), REGRESSION, "'cat', but a regression needs numbers"),
        (csv(label=["cat", "dog"] * 6), REGRESSION, "--formulation c_svc"),
        (csv(label=[2.5] * 12), REGRESSION, "is constant (2.5)"),
        (csv(label=[*PRICES[1:], None]), REGRESSION, "line 13, column 'label': the label is miss"),
        (csv(label=[*PRICES[1:], "ask"]), REGRESSION, "'ask' is not a number"),
        (csv(price=PRICES), REGRESSION, "(--label). The columns of numbers are: 'price'"),
        (csv(y=PRICES, z=PRICES), REGRESSION, "cannot tell which column"),
        (csv(y=PRICES), {"positive": ("1",), **REGRESSION}, "Leave out positive"),
        (csv(label=["cat", "dog"] * 5 + ["dog", "dgo"]), {}, "only one row of 'dgo'"),
        (csv(label=["cat"] * 12), {}, "--formulation one_class"),
        ("1:2 2:3\n1:4 2:1\n", {}, "has no labels"),
    ],
)
def test_a_label_that_does_not_suit_the_formulation_gets_a_remedy(
    refusal, content, settings, remedy
):
    assert remedy in refusal(content, **settings)


def test_very_many_numbers_are_a_quantity(read, refusal):
    content = "x,load\n" + "".join(f"{at % 7},{at * 3}\n" for at in range(12_000))
    assert "over 10,000 different numbers" in refusal(content, label="load")
    assert read(content, label="load", **NOVELTY).split().y is None
    assert read(content, label="load", positive=("3",)).split().y[:3].tolist() == [-1, 1, -1]


def test_one_row_of_two_classes_is_pointed_out(read):
    assert "'dog' has only one row" in read(csv(label=["cat"] * 11 + ["dog"])).description


def test_a_target_keeps_its_value_however_it_is_written(read, refusal):
    content = csv(y=[f"${1000.5 + at:,}" for at in range(12)])
    assert read(content, **REGRESSION).split().y.tolist() == [1000.5 + at for at in range(12)]
    assert "one unit" in refusal(content, test=content.replace("$", "€"), **REGRESSION)


def test_large_sums_of_money_have_thousands_commas(read, refusal):
    def houses(prices):
        return "rooms,price\n" + "".join(f'{price % 7},"€{price:,}"\n' for price in prices)

    prices = list(range(95_500, 107_500, 1000))
    assert read(houses(prices), **REGRESSION).split().y.tolist() == prices
    assert "thousands comma" in refusal(houses(range(1450, 1462)), **REGRESSION)


def test_the_commonest_label_is_normal_unless_one_is_named(read):
    content = csv(is_anomaly=[0] * 10 + [1] * 2)
    assert read(content, **NOVELTY).split().y.tolist() == [1] * 10 + [-1] * 2
    assert read(content, positive=("1",), **NOVELTY).split().y.tolist() == [-1] * 10 + [1] * 2
    unlabelled = read(content, label="none", **NOVELTY).split()
    assert (unlabelled.y, unlabelled.X.shape) == (None, (12, 3))


@pytest.mark.parametrize("normal_rows", [0, 2, 10])
@pytest.mark.parametrize(
    ("name", "normal", "novel"),
    [
        ("anomaly", 0, 1),
        ("Is Fraud", "No", "Yes"),
        ("outlier", False, True),
        ("is_normal", 1, 0),
        ("label", "Inlier", "Outlier"),
        ("label", "fine", "anomaly"),
    ],
)
def test_labels_that_say_which_rows_are_normal_are_believed(read, name, normal, novel, normal_rows):
    test = csv(**{name: [normal] * normal_rows + [novel] * (12 - normal_rows)})
    y = read(csv(), test=test, **NOVELTY).split().y_test
    assert y.tolist() == [1] * normal_rows + [-1] * (12 - normal_rows)


def test_a_label_does_not_change_the_rows_that_one_class_learns(read):
    plain, labelled = (
        read(content, test_fraction=0.5, **NOVELTY).split()
        for content in (csv(), csv(label=["ok"] * 9 + ["bad"] * 3))
    )
    np.testing.assert_array_equal(plain.X, labelled.X)


@pytest.mark.parametrize("training", [csv(), csv(state=["ok"] * 12)])
def test_only_the_test_rows_need_hold_novelties(read, training):
    test = csv(state=["ok"] * 10 + ["worn", "burnt"])
    split = read(training, test=test, label="state", **NOVELTY).split()
    assert (split.X.shape, split.y_test.tolist()) == ((12, 2), [1] * 10 + [-1] * 2)


def test_one_column_is_enough_for_one_class(read):
    assert read("load\n0.5\n1.5\n4.25\n", **NOVELTY).split().X.tolist() == [[0.5], [1.5], [4.25]]


@pytest.mark.parametrize(("y", "task"), [(GRADES, {}), (PRICES, REGRESSION), (None, NOVELTY)])
def test_a_precomputed_kernel_is_cut_by_rows_and_columns(y, task):
    split = load(Source("K", X=X @ X.T, y=y, precomputed=True, **task)).split()
    np.testing.assert_array_equal(split.X, X[split.rows] @ X[split.rows].T)
    assert split.X_test.shape == (3, 9)
