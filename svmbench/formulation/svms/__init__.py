"""The five kinds of SVM, one file each."""

from svmbench.errors import InputError
from svmbench.formulation.svms.base import Formulation, Task, TrainingSet
from svmbench.formulation.svms.c_svc import CSvc
from svmbench.formulation.svms.epsilon_svr import EpsilonSvr
from svmbench.formulation.svms.nu_svc import NuSvc
from svmbench.formulation.svms.nu_svr import NuSvr
from svmbench.formulation.svms.one_class import OneClass

__all__ = ["FORMULATIONS", "Formulation", "Task", "TrainingSet", "formulation_named"]

FORMULATIONS: dict[str, type[Formulation]] = {
    kind.name: kind for kind in (CSvc, NuSvc, EpsilonSvr, NuSvr, OneClass)
}


def formulation_named(name: str) -> type[Formulation]:
    if not (isinstance(name, str) and name in FORMULATIONS):
        raise InputError(f"Unknown formulation {name!r}. Choose from: {', '.join(FORMULATIONS)}.")
    return FORMULATIONS[name]
