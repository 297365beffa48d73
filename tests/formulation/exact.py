"""Awkward small problems, and the gap of any α on them in exact rational arithmetic."""

import warnings
from fractions import Fraction

import numpy as np
from scipy import sparse

import svmbench
from svmbench.formulation import FORMULATIONS
from svmbench.solvers.registry import create_solver


def random_problem(seed, formulation="c_svc", has_outliers=False):
    """Few rows, a linear or polynomial kernel, offsets up to 1e9 and C up to 1e13."""
    random = np.random.default_rng(seed)
    rows, columns = random.integers(4, 13), random.integers(1, 4)
    X = random.normal(size=(rows, columns))
    signal = X[:, 0] + random.choice([0, 0.3, 3]) * random.normal(size=rows)
    X = X * 10.0 ** random.integers(-1, 4, columns) ** random.integers(2)
    X += 10.0 ** random.integers(0, 10) * random.integers(0, 2, columns)
    if random.random() < 0.3:
        X = X.round(2)
    settings = {
        "formulation": formulation,
        "C": 10.0 ** random.integers(-3, 14),
        "nu": random.uniform(0.05, 0.6),
        "epsilon": random.choice([0, 0.1]),
        "kernel": random.choice(["linear", "poly"]).item(),
        "degree": random.integers(2, 4),
        "coef0": float(random.integers(2)),
        "gamma": random.choice(["scale", "auto"]).item(),
        "sample_weight": random.uniform(0.8, 1.2, rows) if random.random() < 0.3 else None,
    }
    if FORMULATIONS[formulation].task == "regression":
        y = signal + 10.0 ** random.integers(0, 10) * random.integers(2)
    else:
        y = signal > np.median(signal)
    if has_outliers and y.dtype == float and random.random() < 0.7:
        y[0] = random.choice([-1, 1]) * 10.0 ** random.integers(3, 30)
    elif has_outliers:
        settings["sample_weight"] = np.ones(rows)
        settings["sample_weight"][[y.argmin(), y.argmax()]] = 10.0 ** random.integers(2, 9)
        X[y.argmin()] = X[y.argmax()]
    return (sparse.csr_matrix(X) if random.random() < 0.2 else X), y, settings


def exact_gap(qp, alpha):
    """Return the relative gap of the problem as it was given, with the best bias."""
    X = [[Fraction(v) for v in row] for row in (qp.X.toarray() if sparse.issparse(qp.X) else qp.X)]
    kernel, signs = qp.kernel, [int(sign) for sign in qp.y]
    K = [[sum(map(Fraction.__mul__, x, z)) for z in X] for x in X]
    if kernel.name == "poly":
        gamma, coef0 = Fraction(kernel.gamma), Fraction(kernel.coef0)
        K = [[(gamma * dot + coef0) ** kernel.degree for dot in row] for row in K]
    name, rows = qp.formulation.name, qp.rows.tolist()
    if name in ("epsilon_svr", "nu_svr"):
        tube = Fraction(float(qp.formulation.epsilon)) if name == "epsilon_svr" else 0
        target = [Fraction(qp.labels[i]) - tube * sign for i, sign in zip(rows, signs, strict=True)]
    else:
        target = signs if name == "c_svc" else [0] * qp.n
    beta = [Fraction(a) * sign for a, sign in zip(alpha, signs, strict=True)]
    scores = [sum(K[i][j] * b for j, b in zip(rows, beta, strict=True)) for i in rows]
    half_norm = sum(map(Fraction.__mul__, beta, scores)) / 2
    dual = sum(b * t for b, t in zip(beta, target, strict=True)) - half_norm
    primal, offsets = half_norm, []
    for group, total in enumerate(qp.b):
        members = np.flatnonzero(qp.A[group])
        kinks = {v: target[v] - scores[v] for v in members}
        losses = {
            offset: offset * Fraction(total)
            + sum(Fraction(qp.ub[v]) * max(signs[v] * (kinks[v] - offset), 0) for v in members)
            for offset in kinks.values()
        }
        primal += (min_loss := min(losses.values()))
        optimal_offsets = [offset for offset, loss in losses.items() if loss == min_loss]
        offsets.append((min(optimal_offsets) + max(optimal_offsets)) / 2)
    if name == "c_svc":
        lowest = min(s for s, sign in zip(scores, signs, strict=True) if sign > 0)
        highest = max(s for s, sign in zip(scores, signs, strict=True) if sign < 0)
        if lowest > highest:
            primal = min(primal, 4 * half_norm / (lowest - highest) ** 2)
    capped_dual = dual
    if qp.formulation.balanced and name != "nu_svc":
        bias = sum(offsets) / len(offsets)
        capped_loss = sum(
            Fraction(min(a, qp.alpha_caps[0])) * Fraction(min(y * (t - s - bias), qp.residual_cap))
            for a, y, t, s in zip(alpha, signs, target, scores, strict=True)
        )
        capped_dual = min(dual, half_norm + capped_loss)
    scale = max(capped_dual + primal - dual, -dual)
    return min(float((primal - dual) / scale), 1.0) if scale > 0 else float(primal > dual)


def stated_and_exact_gaps(seed, formulation, tolerance=1e-6, has_outliers=False):
    """For the certificate of `solve`, and for the gap that the native solver states itself."""
    X, y, settings = random_problem(seed, formulation, has_outliers)
    with warnings.catch_warnings(action="error"):
        qp = svmbench.formulate(X, y, **settings)
        request = svmbench.Request(tolerance, max_iter=20_000)
        own = create_solver("auto").solve(qp, request).certificate
        proofs = svmbench.certify(qp, own.alpha, tolerance), own
    return [(proof.gap, exact_gap(qp, proof.alpha)) for proof in proofs]
