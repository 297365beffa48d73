"""Data sets from OpenML, through scikit-learn's client and its cache."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets

from svmbench._util.redaction import redact
from svmbench.datasets.downloads import resolve_cache_paths
from svmbench.errors import InputError


def fetch_openml(name_or_id: str | int, version: int | None = None) -> tuple[Any, Any]:
    """The features and default target of an OpenML data set."""
    text = str(name_or_id)
    which = {"data_id": int(text)} if text.isdecimal() else {"name": text}
    cached_path, download_path = resolve_cache_paths(Path("openml-cache", re.sub(r"\W", "_", text)))
    try:
        fetched = datasets.fetch_openml(
            **which,
            version=version or "active",
            data_home=str(cached_path or download_path),
            # The default parser converts nominal values such as 0 and TRUE to other types, which
            # crashes scikit-learn 1.9. It also splits single-quoted strings at commas.
            parser="liac-arff",
            # scikit-learn leaves a target uninitialised where a sparse row omits it.
            target_column=None,
        )
    except Exception as error:  # the ARFF parser's errors have no public base class
        raise InputError(
            redact(f"Cannot fetch {text!r} from OpenML ({type(error).__name__}: {error}). ")
            + "Download its ARFF file by hand, save it beside the config and name it with path."
        ) from error
    default_target = fetched.details.get("default_target_attribute") or ""
    target_names = [name for name in default_target.split(",") if name in fetched.feature_names]
    split = _split_matrix if sparse.issparse(fetched.data) else _split_frame
    return split(fetched, target_names)


def _split_frame(fetched: Any, target_names: list[str]) -> tuple[Any, Any]:
    """Return the feature columns, and the target columns or None."""
    # A declared string attribute is text, even where most of its values look like numbers.
    text_columns = fetched.data.select_dtypes(exclude="number")
    frame = fetched.data.astype(dict.fromkeys(text_columns, "category"))
    y = frame[target_names].squeeze("columns") if target_names else None
    return frame.drop(columns=target_names), y


def _split_matrix(fetched: Any, target_names: list[str]) -> tuple[Any, Any]:
    """Return the sparse features, and the targets or None. Nominal targets are decoded."""
    target_indices = [fetched.feature_names.index(name) for name in target_names]
    targets = [
        np.take(fetched.categories[name], values.astype(int))
        if name in fetched.categories
        else values
        for name, values in zip(
            target_names, fetched.data[:, target_indices].toarray().T, strict=True
        )
    ]
    X = fetched.data[:, np.delete(np.arange(fetched.data.shape[1]), target_indices)]
    return X, np.column_stack(targets) if targets else None
