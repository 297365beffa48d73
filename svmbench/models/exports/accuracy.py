"""The accuracy that each export guarantees, and the error for a model that cannot meet it."""

from svmbench.errors import InputError
from svmbench.formulation import Model

FILE_TOLERANCE = 1e-6
"""For the LIBSVM and ONNX files."""

LARGE_OFFSET_CAUSE = "features are far from zero for their spread. Centre them"
_LARGE_C_CAUSE = "C is large. Lower C"
_CAUSES = {
    "linear": LARGE_OFFSET_CAUSE,
    "poly": f"C or degree is large, or {LARGE_OFFSET_CAUSE} or lower C",
}


def check_accuracy(
    model: Model, error: float, tolerance: float, alternative: str = "", cause: str = ""
) -> None:
    """Raise `InputError` if the estimated relative ``error`` of an export exceeds ``tolerance``."""
    if not error <= tolerance:
        cause = cause or _CAUSES.get(model.kernel.name, _LARGE_C_CAUSE)
        raise InputError(
            f"The export could differ from the model by {error:.1e}, which exceeds the tolerance "
            f"of {tolerance:g}. Its decision values lose digits in float64, because {cause}, and "
            f"train again.{alternative}"
        )
