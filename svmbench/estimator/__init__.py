"""scikit-learn's five SVM estimators, over any registered solver."""

from svmbench.estimator.base import BaseSvm
from svmbench.estimator.one_class import OneClassSVM
from svmbench.estimator.regressors import SVR, NuSVR
from svmbench.estimator.svc import SVC, NuSVC

__all__ = ["SVC", "SVR", "BaseSvm", "NuSVC", "NuSVR", "OneClassSVM"]
