"""The SVM dual in canonical form, the model that α defines, and the proof of its quality."""

from svmbench.formulation.building import formulate
from svmbench.formulation.certificate import Certificate, certify
from svmbench.formulation.gram import Gram
from svmbench.formulation.kernels import KERNEL_NAMES, Kernel
from svmbench.formulation.labels import ClassWeight
from svmbench.formulation.matrices import Array, Matrix
from svmbench.formulation.model import Model
from svmbench.formulation.problem import DualQP, ExplicitQP, Family
from svmbench.formulation.separability import has_no_margin, is_separable
from svmbench.formulation.svms import FORMULATIONS, Formulation, Task

__all__ = [
    "FORMULATIONS",
    "KERNEL_NAMES",
    "Array",
    "Certificate",
    "ClassWeight",
    "DualQP",
    "ExplicitQP",
    "Family",
    "Formulation",
    "Gram",
    "Kernel",
    "Matrix",
    "Model",
    "Task",
    "certify",
    "formulate",
    "has_no_margin",
    "is_separable",
]
