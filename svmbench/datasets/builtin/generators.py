"""Seeded problems. Those of two classes take labels of ±1 and return X.

The others take a number of rows, and return X and y.
"""

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_matrix

from svmbench.formulation.matrices import Array, Matrix


def separable(random: Generator, y: Array, *, features: int = 10, margin: float = 0.5) -> Matrix:
    """Gaussian points, pushed to at least ``margin`` on either side of a random plane."""
    X = random.standard_normal((y.size, features))
    normal = _direction(random, features)
    heights = X @ normal
    return X + np.outer(y * (np.abs(heights) + margin) - heights, normal)


def overlapping(
    random: Generator, y: Array, *, features: int = 10, distance: float = 2.0
) -> Matrix:
    """Two unit Gaussians whose means are ``distance`` apart."""
    X = random.standard_normal((y.size, features))
    return X + np.outer(y * distance / 2, _direction(random, features))


def moons(random: Generator, y: Array, *, noise: float = 0.2) -> Matrix:
    """Two interleaved half circles, blurred by Gaussian noise."""
    angles = random.uniform(0, np.pi, y.size)
    arcs = np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    return -y[:, None] * arcs + noise * random.standard_normal(arcs.shape)


def ill_conditioned(
    random: Generator, y: Array, *, features: int = 10, condition: float = 1e6
) -> Matrix:
    """Overlapping Gaussians, stretched and rotated so that XᵀX has about this condition number."""
    stretches = np.geomspace(condition**0.25, condition**-0.25, features)
    rotation, _ = np.linalg.qr(random.standard_normal((features, features)))
    return overlapping(random, y, features=features) * stretches @ rotation


def sparse(random: Generator, y: Array, *, features: int = 2000, density: float = 0.01) -> Matrix:
    """Rows of unit length, like documents: each class prefers one half of the vocabulary."""
    words = max(round(density * features), 1)
    rows = np.repeat(np.arange(y.size), words)
    in_upper_half = random.random(rows.size) < 0.5 + 0.25 * y[rows]
    columns = ((random.random(rows.size) + in_upper_half) * (features / 2)).astype(np.int64)
    entries = (random.uniform(0.5, 1.5, rows.size), (rows, np.minimum(columns, features - 1)))
    X = csr_matrix(entries, shape=(y.size, features))
    X.data /= np.repeat(np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])), np.diff(X.indptr))
    return X


def blobs(
    random: Generator, rows: int, *, features: int = 2, classes: int = 4, distance: float = 4.0
) -> tuple[Array, Array]:
    """Unit Gaussians round a circle, or along a line, with neighbours ``distance`` apart."""
    y = random.permutation(np.arange(rows) % classes)
    X = random.standard_normal((rows, features))
    if features == 1:
        return X + distance * y[:, None], y
    angles, radius = 2 * np.pi * y / classes, distance / 2 / np.sin(np.pi / classes)
    X[:, :2] += radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return X, y


def wave(
    random: Generator, rows: int, *, features: int = 1, noise: float = 0.2
) -> tuple[Array, Array]:
    """A quantity that rises and falls along one direction, with Gaussian noise."""
    X = random.uniform(-3, 3, (rows, features))
    along = X @ np.abs(_direction(random, features))
    return X, np.sin(2 * along) + along / 2 + noise * random.standard_normal(rows)


def outliers(
    random: Generator, rows: int, *, features: int = 2, share: float = 0.05
) -> tuple[Array, Array]:
    """Two clusters labelled +1, and a ``share`` of rows labelled −1 that lie well outside them."""
    y = random.permutation(np.where(np.arange(rows) < round(share * rows), -1.0, 1.0))
    X = random.standard_normal((rows, features))
    far = X[y < 0] / np.linalg.norm(X[y < 0], axis=1, keepdims=True)
    X[:, 0] += random.choice([-2.0, 2.0], rows)
    X[y < 0] = far * random.uniform(5, 8, (len(far), 1)) + far * np.sqrt(features)
    return X, y


def _direction(random: Generator, features: int) -> Array:
    vector = random.standard_normal(features)
    return vector / np.linalg.norm(vector)
