"""A model as sums over vectors, for programs that have no other way to evaluate one."""

import numpy as np
from scipy import sparse

from svmbench.formulation import Array, Matrix, Model
from svmbench.formulation.matrices import transposed


def as_kernel_sums(model: Model) -> Model:
    """Return an equal model that has at least one vector and, if it is linear, no training row."""
    if model.planes is not None:
        vectors, weights, counts = _factor_hyperplanes(model)
    elif model.support.size:
        return model
    else:
        vectors, weights = sparse.csr_matrix((1, model.width)), np.zeros((len(model.weights), 1))
        counts = [1]
    replacements = {
        "support": np.arange(vectors.shape[0]),
        "counts": np.pad(counts, (0, model.counts.size - len(counts))),
        "vectors": vectors if sparse.issparse(model.vectors) else vectors.toarray(),
        "weights": weights,
    }
    return Model.from_arrays(model.arrays() | replacements)


def _factor_hyperplanes(model: Model) -> tuple[Matrix, Array, list[int]]:
    """Return vectors, weights and counts by class, whose sums are each pair's w.

    A pair's w belongs to its first class. Every vector needs a weight against each other class, so
    one vector for each pair grows with the cube of the class count. A class that has fewer features
    than pairs therefore gets a unit vector for each feature, with the entries of w as the weights.
    """
    hyperplanes, opponent_count = sparse.csr_matrix(transposed(model.planes)), len(model.weights)
    vectors, weights, start = [], [], 0
    for class_index in range(opponent_count):
        pair_count = opponent_count - class_index
        block = hyperplanes[start : start + pair_count]
        start += pair_count
        columns = np.unique(block.indices)
        if 0 < columns.size < pair_count:
            entries = np.ones(columns.size), columns, np.arange(columns.size + 1)
            vectors.append(sparse.csr_matrix(entries, (columns.size, model.width)))
            coefficients = block[:, columns].toarray()
        else:
            vectors.append(block)
            coefficients = np.eye(pair_count)
        weights.append(np.pad(coefficients, ((class_index, 0), (0, 0))))
    counts = [block.shape[0] for block in vectors]
    return sparse.vstack(vectors, "csr").sorted_indices(), np.hstack(weights), counts
