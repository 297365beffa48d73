"""The proof of an answer's quality. It is plain NumPy, and shares no logic with any solver."""

from svmbench.formulation.certificate.merging import FamilyFigures, merged
from svmbench.formulation.certificate.proving import certify
from svmbench.formulation.certificate.record import Certificate
from svmbench.formulation.certificate.repair import checked_alpha, feasible, repair

__all__ = [
    "Certificate",
    "FamilyFigures",
    "certify",
    "checked_alpha",
    "feasible",
    "merged",
    "repair",
]
