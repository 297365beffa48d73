"""A run's folder: JSON that survives any interruption, and executes nothing when opened."""

from svmbench.store import columns
from svmbench.store.columns import Row, answer_columns, problem_columns
from svmbench.store.files import write_atomically, write_csv
from svmbench.store.machine import describe_machine, package_versions
from svmbench.store.manifest import RunInfo
from svmbench.store.reading import StoredRun, load_alpha, open_run

__all__ = [
    "Row",
    "RunInfo",
    "StoredRun",
    "answer_columns",
    "columns",
    "describe_machine",
    "load_alpha",
    "open_run",
    "package_versions",
    "problem_columns",
    "write_atomically",
    "write_csv",
]
