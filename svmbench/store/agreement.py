"""How far an answer agrees with its problem's reference, the most accurate answer of all.

The reference can change as trials arrive, so each answer is saved with an outline of its model,
and agreement is derived on reading. That needs neither the data nor a kernel.
"""

import base64
import zlib
from typing import Any

import numpy as np

from svmbench.formulation import Array, Certificate, Task
from svmbench.formulation.certificate.primal import PrimalCertificate
from svmbench.formulation.outliers import compute_robust_std
from svmbench.solvers.tolerance_search import DEFAULT_SETTINGS_GAP
from svmbench.store.scores import Predictions

_MARGIN_BAND = 1e-3
_REGRESSION_BAND = 0.01
"""Two predictions agree within this many standard deviations of the training targets."""
_MOST_REGRESSION_ROWS = 2000


def outline(certificate: Certificate | PrimalCertificate, found: Predictions) -> dict[str, Any]:
    """A row is beyond its margin if all of its variables are, and inside it if any is."""
    shared = {"error": certificate.error, "predictions": found.predicted.size}
    shared |= _predictions(certificate, found)
    if isinstance(certificate, PrimalCertificate):
        return shared
    qp, margins = certificate.qp, certificate.margins

    def any_variable(mask: Array) -> Array:
        return np.bincount(qp.rows, mask, qp.gram.n) > 0

    return shared | {
        "support": _encode(certificate.support),
        "beyond": _encode(~any_variable(margins <= 1 + _MARGIN_BAND)),
        "inside": _encode(any_variable(margins < 1 - _MARGIN_BAND)),
    }


def can_be_reference(answer: dict[str, Any] | None) -> bool:
    """A hyperplane has no support vectors to compare with."""
    return bool(answer and "support" in answer)


def agreement_columns(answer: dict[str, Any], reference: dict[str, Any]) -> dict[str, Any]:
    """The columns that compare two outlines, or none if the reference itself proves little."""
    if reference["error"] > DEFAULT_SETTINGS_GAP:
        return {}
    shared = {"prediction_agreement": _prediction_agreement(answer, reference)}
    if "support" not in answer:
        return shared
    support, expected = _decode(answer["support"]), _decode(reference["support"])
    wrong = support & _decode(reference["beyond"]) | ~support & _decode(reference["inside"])
    either = (support | expected).bit_count()
    return shared | {
        "sv_jaccard": (support & expected).bit_count() / either if either else 1.0,
        "sv_conflicts": wrong.bit_count(),
    }


def _predictions(certificate: Any, found: Predictions) -> dict[str, Any]:
    """A bit a row where there are two outcomes, and otherwise numbers that agree within 1."""
    qp, predicted = certificate.qp, found.predicted
    if qp.formulation.task is Task.NOVELTY:
        # Support vectors lie on the boundary itself, where rounding picks their side.
        unit = qp.formulation.margin_unit(qp, certificate.offsets)[0]
        undecided = np.abs(found.values) <= _MARGIN_BAND * unit
        return {"positive": _encode(predicted > 0), "undecided": _encode(undecided)}
    if qp.formulation.is_regression:
        spaced = predicted[:: -(-predicted.size // _MOST_REGRESSION_ROWS)]
        numbers = (spaced - qp.label_origin) / (_REGRESSION_BAND * compute_robust_std(qp.labels))
    elif len(qp) > 1:
        numbers = qp.classes.searchsorted(predicted)
    else:
        return {"positive": _encode(predicted == qp.classes[1])}
    return {"numbers": base64.b64encode(zlib.compress(numbers.astype("<f4").tobytes())).decode()}


def _prediction_agreement(answer: dict[str, Any], reference: dict[str, Any]) -> float:
    if "numbers" in answer:
        stored = (zlib.decompress(base64.b64decode(one["numbers"])) for one in (answer, reference))
        found, expected = (np.frombuffer(one, "<f4") for one in stored)
        return float(np.mean(np.abs(found - expected) < 1))
    differing = _decode(answer["positive"]) ^ _decode(reference["positive"])
    differing &= ~_decode(reference.get("undecided", ""))
    return 1 - differing.bit_count() / answer["predictions"]


def _encode(mask: Array) -> str:
    return base64.b64encode(np.packbits(mask).tobytes()).decode()


def _decode(text: str) -> int:
    return int.from_bytes(base64.b64decode(text))
