"""MATLAB's files, under the names and shapes that people give their variables."""

from io import BytesIO

import numpy as np
import pytest
from scipy import io, sparse

from svmbench.formulation.matrices import to_dense

X = np.array([[1.5, 0], [0, 2], [3, 0]])
Y = np.array([[1], [2], [1]])


def mat(compressed=True, **variables):
    io.savemat(file := BytesIO(), variables, do_compression=compressed)
    return file.getvalue()


FILES = {
    "a column of labels": mat(X=X, Y=Y),
    "version 6, with a row of labels": mat(False, X=X, y=Y.T),
    "sparse": mat(X=sparse.csc_matrix(X), Y=sparse.csc_matrix(Y)),
    "a column for each example": mat(X=X.T, Y=Y),
    "logical labels": mat(X=X, Y=Y == 2),
    "a character array": mat(X=X, Y=["no", "yes", "no"]),
    "other names": mat(meas=X, species=np.array(["no", "yes", "no"], object), classes=2),
    "usual names among others": mat(fea=X, gnd=Y, order=[3, 1, 2]),
    "a struct": mat(study={"X": X, "Y": Y}),
}


@pytest.mark.parametrize("kind", FILES)
def test_features_and_labels_are_found(read, kind):
    split = read(FILES[kind]).split()
    assert (to_dense(split.X).tolist(), split.y.tolist()) == (X.tolist(), [-1, 1, -1])
    assert sparse.issparse(split.X) == (kind == "sparse")


def test_a_test_part(read):
    split = read(mat(Xtrain=X, Ytrain=Y, X_test=X[1:2], y_test=2)).split()
    assert (split.X_test.tolist(), split.y_test.tolist()) == ([[0, 2]], [1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (mat(A=X, B=X, c=Y), "'A' (3 × 2), 'B' (3 × 2), 'c' (3 × 1)"),
        (mat(), "no arrays"),
        (mat(X=X), "no labels"),
        (mat(X=X, Y=np.eye(3)), "several labels"),
        (mat(X=X, Y=[1, 2, 1, 2]), "one label for each of 3 rows"),
        (mat(X=X * 1j, Y=Y), "omplex"),
        (mat(X=X, Y=Y)[:-9], "truncated"),
        (b"MATLAB 7.3 MAT-file, Platform: GLNXA64".ljust(512, b"\0") + b"\x89HDF", "7.3 file"),
        (b"# Created by Octave 9.2.0\n# name: X\n# type: matrix\n 1 2\n 3 4\n", "'-v7'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "file",
)
def test_a_fault_is_named(refusal, content, cause):
    assert cause in refusal(content)
