"""From files, downloads, generators and arrays to training and test matrices.

Importing this package loads neither pandas nor scikit-learn.
"""

from svmbench.datasets.builtin.catalog import BUILTIN_NAMES, builtin_options, default_positive
from svmbench.datasets.categories import SPELLINGS, label_key
from svmbench.datasets.dataset import Dataset, Split
from svmbench.datasets.loading import load
from svmbench.datasets.locations import default_name, is_url, locate
from svmbench.datasets.source import SCALES, Source

__all__ = [
    "BUILTIN_NAMES",
    "SCALES",
    "SPELLINGS",
    "Dataset",
    "Source",
    "Split",
    "builtin_options",
    "default_name",
    "default_positive",
    "is_url",
    "label_key",
    "load",
    "locate",
]
