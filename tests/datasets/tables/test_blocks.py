"""Columns that are handled in blocks must come out as they do one at a time."""

import numpy as np
import pandas as pd
import pytest

from svmbench.datasets import Source, load


def numbers_and_label(rows, width):
    X = np.random.default_rng(0).integers(-500, 500, (rows, width)) / 8
    return X, pd.DataFrame(X).add_prefix("x").assign(label=np.arange(rows) % 2)


@pytest.mark.parametrize("row", [0, 39], ids=["in the first row", "in the last row"])
@pytest.mark.parametrize("gap", ["", "NA", "?", "nan", "Null"])
def test_a_gap_in_a_wide_file_is_missing(read, row, gap):
    X, frame = numbers_and_label(40, 1200)
    X[row, 700] = frame.iloc[row, 700] = np.nan
    np.testing.assert_array_equal(read(frame.to_csv(index=False, na_rep=gap)).examples.numbers, X)


@pytest.mark.parametrize("with_units", [1, 20])
def test_numbers_read_from_text_keep_their_place_among_floats(read, with_units):
    X, frame = numbers_and_label(30, 41)
    for name in frame.columns[1::2][:with_units]:
        frame[name] = frame[name].astype(str) + " kg"
    np.testing.assert_array_equal(read(frame.to_csv(index=False)).examples.numbers, X)


def test_many_columns_can_be_read_again_as_they_were_written(read):
    names = ";".join(f"x{at}" for at in range(30)) + ";label\n"
    training = names + "1.200,5;" * 30 + "a\n" + "3,5;" * 30 + "b\n"
    test = names + "".join(f"{at + 1}.001;" for at in range(30)) + "a\n"
    assert read(training, test=test).split().X_test.tolist() == [[*range(1001, 30002, 1000)]]


@pytest.mark.parametrize("rows", [30, 9000])
def test_a_dataframe_of_mixed_types_keeps_its_order_and_its_gaps(rows):
    X, frame = numbers_and_label(rows, 5)
    X[:, [1, 3]], X[-1, 2:4] = X[:, [1, 3]].round(), np.nan
    frame.iloc[:, :5] = X
    frame = frame.astype({"x0": "float32", "x1": "int16", "x3": "Int64", "x4": "double[pyarrow]"})
    frame.insert(2, "town", ["Ayr", "Ely", "Rye"] * (rows // 3))
    examples = load(Source("data", X=frame)).examples
    assert examples.names == ("x0", "x1", "x2", "x3", "x4")
    assert examples.texts[0].values == ("Ayr", "Ely", "Rye")
    np.testing.assert_array_equal(examples.numbers, X)
