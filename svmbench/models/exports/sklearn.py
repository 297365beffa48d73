"""A fitted scikit-learn estimator, made of nothing but scikit-learn, NumPy and SciPy.

Each step is first fitted on a few made-up rows, so that it has whatever private attributes the
installed release needs. Then the model's own numbers replace what it learnt.
"""

import warnings
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context, svm
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from svmbench.datasets.preprocessing import MOST_DENSE_INDICATORS
from svmbench.datasets.recipe import Recipe
from svmbench.datasets.schemas import Indexing, Roles
from svmbench.formulation import FORMULATIONS
from svmbench.formulation.matrices import to_dense
from svmbench.models.exports.accuracy import LARGE_OFFSET_CAUSE, check_accuracy
from svmbench.models.exports.indicators import indicator_lookups
from svmbench.models.exports.kernel_sums import as_kernel_sums
from svmbench.models.rounding import estimate_input_error
from svmbench.models.saved import SavedModel

_ALTERNATIVE = " To accept that error, pass a larger tolerance to to_sklearn."


def to_sklearn(saved: SavedModel, tolerance: float) -> Any:
    error, preprocessing = saved.estimate_rounding_error(), saved.recipe.preprocessing
    check_accuracy(saved.model, error, tolerance, _ALTERNATIVE)
    if preprocessing.spread is not None and preprocessing.centre is None and _takes_sparse(saved):
        # StandardScaler multiplies sparse rows by 1 / scale_, which rounds once more than division.
        error += estimate_input_error(saved.model)
        check_accuracy(saved.model, error, tolerance, _ALTERNATIVE, LARGE_OFFSET_CAUSE)
    # The steps pass on arrays and sparse matrices, whatever transform_output is, now or later.
    with config_context(transform_output="default"):
        estimator = _build_pipeline(saved)
    return (
        estimator.set_output(transform="default") if isinstance(estimator, Pipeline) else estimator
    )


def _build_pipeline(saved: SavedModel) -> Any:
    recipe, fitted, roles = saved.recipe, saved.recipe.preprocessing, saved.recipe.roles
    # scikit-learn reads an svmlight file as sparse, however full it is.
    from_svmlight = isinstance(recipe.schema, Indexing)
    steps: list[tuple[str, Any]] = []
    if roles and (roles.header or roles.texts):
        steps.append(("columns", _columns(recipe, roles)))
    elif recipe.had_gaps:
        steps.append(("fill", SimpleImputer(strategy="median").fit(_fills(recipe))))
    elif from_svmlight and fitted.centre is not None:
        everything = ColumnTransformer(
            [("all", "passthrough", slice(recipe.width))], sparse_threshold=0
        )
        steps.append(("dense", everything.fit(np.zeros((1, recipe.width)))))
    if fitted.spread is not None:
        scaler = StandardScaler(with_mean=fitted.centre is not None).fit(fitted.spread[None])
        scaler.mean_, scaler.scale_, scaler.var_ = fitted.centre, fitted.spread, fitted.spread**2
        steps.append(("scale", scaler))
    estimator = _estimator(saved, _takes_sparse(saved))
    return Pipeline([*steps, ("svm", estimator)]) if steps else estimator


def _takes_sparse(saved: SavedModel) -> bool:
    model, recipe = saved.model, saved.recipe
    stays_sparse = isinstance(recipe.schema, Indexing) and recipe.preprocessing.centre is None
    return (sparse.issparse(model.vectors) or stays_sparse) and model.kernel.name != "precomputed"


def _fills(recipe: Recipe) -> Any:
    """One row, whose medians are the fills."""
    fills = recipe.preprocessing.fills
    return np.zeros((1, recipe.width)) if fills is None else fills[None]


def _columns(recipe: Recipe, roles: Roles) -> ColumnTransformer:
    """By name or, if the table had no header, by position among its features."""
    in_order = sorted(roles.features)
    keys = {at: roles.names[at] if roles.header else place for place, at in enumerate(in_order)}
    filler = (
        "passthrough" if recipe.preprocessing.fills is None else SimpleImputer(strategy="median")
    )
    parts: list[Any] = [("numbers", filler, [keys[at] for at in roles.numbers])]
    lookups = zip(indicator_lookups(recipe), recipe.preprocessing.categories, strict=True)
    for at, (lookup, codes) in zip(roles.texts, lookups, strict=True):
        spellings = sorted(lookup)
        places = range(len(spellings)), [lookup[spelling] for spelling in spellings]
        merge = sparse.csr_matrix((np.ones(len(spellings)), places), (len(spellings), codes.size))
        encoder = make_pipeline(
            FunctionTransformer(np.asarray, kw_args={"dtype": str}),
            FunctionTransformer(np.asarray, kw_args={"dtype": object}),
            OneHotEncoder(categories=[spellings], handle_unknown="ignore"),
            FunctionTransformer(methodcaller("dot", merge)),
        )
        parts.append((f"text {at + 1}", encoder, [keys[at]]))
    row = dict(zip(roles.features, [*_fills(recipe)[0], *[""] * len(roles.texts)], strict=True))
    many = recipe.preprocessing.indicators > MOST_DENSE_INDICATORS
    transformer = ColumnTransformer(parts, sparse_threshold=float(many))
    transformer.fit(pd.DataFrame([[row[at] for at in in_order]], columns=list(keys.values())))
    return transformer


def _estimator(saved: SavedModel, takes_sparse: bool) -> Any:
    model, kernel = as_kernel_sums(saved.model), saved.model.kernel
    estimator = getattr(svm, FORMULATIONS[model.formulation].estimator)(kernel=kernel.name)
    rows = max(model.classes.size, 2)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # one row for each class
        estimator.fit(np.eye(rows), np.arange(rows))
    estimator.set_params(
        gamma=kernel.gamma, degree=kernel.degree, coef0=kernel.coef0, **saved.settings
    )
    precomputed = kernel.name == "precomputed"
    layout = sparse.csr_matrix if takes_sparse else lambda X: np.ascontiguousarray(to_dense(X))
    # LIBSVM's own arrays are positive for a pair's first class. With two, the public ones are not.
    inner, shown = -1 if model.classes.size else 1, -1 if model.classes.size > 2 else 1
    weights = {sign: _stored(sign * model.weights, takes_sparse) for sign in {inner, shown}}
    vars(estimator).update(
        support_=model.support.astype(np.int32),
        support_vectors_=np.empty((0, 0)) if precomputed else layout(model.vectors),
        _n_support=np.resize(model.counts, rows).astype(np.int32),
        dual_coef_=weights[shown],
        _dual_coef_=weights[inner],
        intercept_=shown * model.biases,
        _intercept_=inner * model.biases,
        _gamma=kernel.gamma,
        _sparse=takes_sparse,
        n_features_in_=model.width,
        shape_fit_=(model.width if precomputed else int(model.support.max()) + 1, model.width),
    )
    if model.classes.size:
        estimator.classes_, estimator.break_ties = model.classes, saved.break_ties
    if isinstance(estimator, svm.OneClassSVM):
        estimator.offset_ = -model.biases
    return estimator


def _stored(weights: Any, takes_sparse: bool) -> Any:
    """A sparse model's LIBSVM reads the stored values as a full array, so zeros are stored too."""
    if not takes_sparse:
        return np.ascontiguousarray(weights)
    full = sparse.csr_matrix(np.ones(weights.shape))
    full.data[:] = weights.ravel()
    return full
