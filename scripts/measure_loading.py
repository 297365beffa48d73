"""How fast data files load. It needs about 2 GB of temporary disk space and 7 GB of memory."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from publishing import publish, run_parts, shown
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from timing import call_cost

from svmbench.datasets import Source, load

ROWS, BLOCK_ROWS, FEATURES = 1_000_000, 10_000, 20
SHORT, LONG, SPARSE_FEATURES = 100, 16_000, 10_000
METHOD = f"""
svmbench's time runs from the path to the checked float64 matrix, the labels and the description.
The reference only reads the file: it is `pandas.read_csv`, or scikit-learn's `load_svmlight_file`.
A first reading shows how much it adds to the process's peak memory. The time is the median of the
readings that then fit in a second, or that of one longer reading. svmlight rows have about
{FEATURES} entries each.
"""


def csv_text(rows: int, features: int, number_format: str | None) -> Iterator[bytes]:
    random, count = np.random.default_rng(0), BLOCK_ROWS if rows > LONG else rows
    frame = pd.DataFrame(random.standard_normal((count, features))).add_prefix("x")
    frame["label"] = random.integers(0, 2, count)
    header, _, block = frame.to_csv(index=False, float_format=number_format).partition("\n")
    yield f"{header}\n".encode()
    yield from [block.encode()] * (rows // count)


def svmlight_text(rows: int, features: int) -> Iterator[bytes]:
    shape, block = (BLOCK_ROWS, features), BytesIO()
    X = sparse.csr_matrix(sparse.random_array(shape, density=FEATURES / features, rng=0))
    X.data = X.data.round(6)
    dump_svmlight_file(X, np.arange(BLOCK_ROWS) % 2, block, zero_based=False)
    yield from [block.getvalue()] * (rows // BLOCK_ROWS)


def read(path: Path) -> None:
    dataset = load(Source("data", path=path, test_fraction=0), seed=0)
    assert dataset.description
    assert sparse.issparse(dataset.split().X) == (path.suffix == ".svm")


def loading(out: Path) -> None:
    rounded, exact = (partial(csv_text, number_format=each) for each in ("%.4f", None))
    shapes = (LONG, SHORT), (SHORT, LONG), (ROWS, FEATURES), (10 * ROWS, FEATURES)
    cases = [
        *(("CSV, 4 decimals", rounded, shape) for shape in shapes),
        ("CSV, 17 digits", exact, (ROWS, FEATURES)),
        *(("svmlight", svmlight_text, (rows, SPARSE_FEATURES)) for rows in (ROWS // 10, ROWS)),
    ]
    found = []
    with TemporaryDirectory() as folder:
        for name, text, (rows, features) in cases:
            path = Path(folder, "data.svm" if name == "svmlight" else "data.csv")
            with path.open("wb") as file:
                file.writelines(text(rows, features))
            if not found:
                read(path)  # so that the first row does not pay for the imports
            reader = load_svmlight_file if name == "svmlight" else pd.read_csv
            ours, theirs = (call_cost(partial(each, path), 1) for each in (read, reader))
            row = {"file": name, "rows": rows, "features": features}
            row |= {"size_mb": round(path.stat().st_size / 2**20), "time_s": ours.time_s}
            row |= {"reference_s": theirs.time_s, "ratio": ours.time_s / theirs.time_s}
            row |= {"memory_mb": ours.memory_mb, "reference_memory_mb": theirs.memory_mb}
            found.append(shown(row))
    publish("loading", "Loading data", METHOD, pd.DataFrame(found), out)


if __name__ == "__main__":
    run_parts([loading], __doc__)
