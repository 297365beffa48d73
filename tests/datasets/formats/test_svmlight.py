import bz2
import gzip
import lzma
from io import BytesIO

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC

from svmbench.datasets import Source, load
from svmbench.datasets.formats import contents
from svmbench.formulation.matrices import to_dense

TWO_ROWS = b"-1 1:1 2:1\n1 1:3 2:3\n"


def linear(split, C):
    return SVC(kernel="linear", C=C, tol=1e-10).fit(to_dense(split.X), split.y)


def test_comments_qid_and_blank_lines(read):
    split = read("# head\n-1 qid:3 1:1 2:1 # left\n\n+1 qid:3 1:3 2:3", "data").split()
    assert split.X.tolist() == [[1, 1], [3, 3]]
    np.testing.assert_allclose(linear(split, 1).coef_, [[0.5, 0.5]])
    np.testing.assert_allclose(linear(split, 1).intercept_, -2)


def test_a_label_alone_is_a_row_of_zeros(read):
    assert to_dense(read("-1\n1 2:3 1:+1\n-1 \n", "data").split().X).tolist() == [
        [0, 0],
        [1, 3],
        [0, 0],
    ]


def test_the_index_base_is_decided_for_both_files(read):
    split = read("-1 0:1 1:1\n1 0:3 1:3", "data", test="1 1:5").split()
    assert split.X_test.tolist() == [[0, 5]]
    np.testing.assert_allclose(linear(split, 1).decision_function(split.X_test), 0.5)


def test_a_narrower_test_file(read):
    split = read("-1 1:1 3:2\n1 1:3 2:1", "data", test="1 1:4").split()
    assert split.X_test.tolist() == [[4, 0, 0]]
    np.testing.assert_allclose(linear(split, 10).decision_function(split.X_test), 11 / 9)


def test_a_wider_test_file_keeps_its_features(read):
    split = read(TWO_ROWS, "data", test="1 4:2").split()
    assert (split.X.shape, to_dense(split.X_test).tolist()) == ((2, 4), [[0, 0, 0, 2]])


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda text: text.replace(b"\n", b" \r\n").replace(b" 2", b"\t2"),
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.decode().encode("utf-8-sig"),
    ],
)
def test_as_saved(read, save):
    assert read(save(TWO_ROWS), "data").split().X.tolist() == [[1, 1], [3, 3]]


def test_what_was_dumped_comes_back(read, refusal):
    file = BytesIO()
    X = sparse.random(60, 50, density=0.05, format="csr", random_state=0)
    dump_svmlight_file(X, np.arange(60) % 2, file, zero_based=False)
    split = read(file.getvalue(), "data").split()
    np.testing.assert_allclose(split.X.toarray(), X.toarray(), rtol=1e-15)
    assert "line 61" in refusal(file.getvalue() + b"1 3:", "data")


def test_a_huge_width_stays_sparse(read):
    loaded = read("-1 1:1\n1 90000000:2", "data")
    assert "90,000,000 sparse features" in loaded.description
    assert loaded.split().X.nnz == 2


def test_libsvms_precomputed_layout(read):
    train = "-1 0:1 1:2 2:1\n1 0:2 1:1 2:5"
    split = read(train, "data", test="1 0:9 1:3 2:4", precomputed=True).split()
    assert (split.X.tolist(), split.X_test.tolist()) == ([[2, 1], [1, 5]], [[3, 4]])


@pytest.mark.parametrize("order", [[2, 0, 3, 1], [3, 1]])
def test_a_precomputed_kernels_rows_go_by_their_numbers(read, refusal, order):
    points = np.array([[1, 2], [3, 1], [2, 5], [4, 4]])
    K = points @ points.T
    entries = [" ".join(f"{j + 1}:{value}" for j, value in enumerate(row)) for row in K]
    train = "\n".join(f"{at % 2} 0:{i + 1} {entries[i]}" for at, i in enumerate(order))
    split = read(train, "data", test=f"1 0:1 {entries[0]}", precomputed=True).split()
    np.testing.assert_array_equal(split.X, points[order] @ points[order].T)
    np.testing.assert_array_equal(split.X_test, points[:1] @ points[order].T)
    assert "from 1 to 4, not 7" in refusal(train.replace("0:4", "0:7"), "data", precomputed=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 1:2 3", "'3' is not index:value"),
        ("1 1:2 3:", "'3:' is not index:value"),
        ("1 1:x", "'1:x'"),
        ("1 -1:2", "'-1:2'"),
        ("1 1:nan", "not finite"),
        ("1 1:1e999", "not finite"),
        ("nan 1:1", "label"),
        ("1,2 1:1", "label"),
        ("1 2:1 1:1 2:3", "index 2 appears twice"),
        ("1 100000001:1", "limit"),
        ("1 99999999999999999999:1", "limit"),
    ],
)
def test_a_bad_line_is_named(refusal, line, cause):
    message = refusal(TWO_ROWS + b"\n" + line.encode(), "data")
    assert "data, line 4" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"# nothing\n", "no features"),
        (b"1 1:1\n+1.0 1:2", "only one class"),
        (gzip.compress(TWO_ROWS)[:-9], "truncated"),
        (bz2.compress(TWO_ROWS)[:-9], "truncated"),
    ],
)
def test_a_bad_file(refusal, content, cause):
    assert cause in refusal(content, "data.svm")


def test_label_and_foreign_test_labels_are_refused(refusal):
    assert "Leave out label" in refusal(TWO_ROWS, "data", label="y")
    assert "label '0'" in refusal(TWO_ROWS, "data", test="0 1:1")


def test_a_file_that_expands_too_far_is_refused(refusal, monkeypatch):
    monkeypatch.setattr(contents, "EXPANSION_COUNTS_FROM_BYTES", 1000)
    assert "200 times its size" in refusal(gzip.compress(TWO_ROWS * 10_000), "data")
    monkeypatch.setattr(contents, "MAX_BYTES", 10)
    assert "GiB" in refusal(TWO_ROWS, "data")


@pytest.mark.parametrize(
    ("name", "gamma", "C", "correct"), [("svmguide1", 2, 2, 3875), ("svmguide3", 0.125, 128, 36)]
)
def test_the_practical_guides_results(public_data, name, gamma, C, correct):
    train, test = (public_data(f"{name}{part}.svm.gz") for part in ("", ".t"))
    split = load(Source(name, path=train, test=test, scale="minmax"), 0).split()
    model = SVC(C=C, gamma=gamma).fit(split.X, split.y)
    assert (model.predict(split.X_test) == split.y_test).sum() == correct


def test_storage_follows_the_share_of_entries_that_are_not_zero(read):
    half = read("-1 1:1 2:0\n1 1:0 2:3", "data").split().X
    assert sparse.issparse(half) and half.data.tolist() == [1, 3]
    assert read("-1 1:1 2:2\n1 2:3", "data").split().X.tolist() == [[1, 2], [0, 3]]
    assert sparse.issparse(read("-1 1:1\n1 2:3", "data").split().X)


@pytest.mark.parametrize("first", ["2 1:1", " 1:1"])
def test_several_labels_a_row_are_named_as_such(refusal, first):
    message = refusal(f"{first}\n 2:1\n0,4 1:2\n", "data")
    assert "line 3" in message and "several labels a row are not supported" in message
