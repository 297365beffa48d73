"""What the code that `recommend` prints is made of, beside the certified estimators."""

from svmbench.pipeline.preprocessor import Preprocessor
from svmbench.pipeline.primal import PrimalSVC, PrimalSVR
from svmbench.pipeline.reading import read_data

__all__ = ["Preprocessor", "PrimalSVC", "PrimalSVR", "read_data"]
