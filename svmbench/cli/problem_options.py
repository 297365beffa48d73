"""The options that describe one problem, shared by the commands that take DATA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from svmbench.cli.options import option
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.config.problem import Problem
    from svmbench.datasets import Source
    from svmbench.formulation import ClassWeight, Formulation, Task


@dataclass(frozen=True)
class ProblemOptions:
    test: Annotated[str | None, option("FILE", "A file or URL with test rows.")] = None
    label: Annotated[
        str | None, option("COLUMN", "The label column, by name or by number from 1.")
    ] = None
    positive: Annotated[
        list[str] | None,
        option("VALUE", "The positive class; repeat for several. none makes each label a class."),
    ] = None
    drop: Annotated[
        list[str] | None, option("COLUMN", "A column to leave out; repeat for several.")
    ] = None
    keep: Annotated[
        list[str] | None,
        option("COLUMN", "A feature that looks like an identifier; repeat for several."),
    ] = None
    encoding: Annotated[
        str | None, option("NAME", "Of text files, such as cp1252. Default: detected.")
    ] = None
    spellings: Annotated[
        str, option("HOW", "Whether values such as M and m are one: auto, exact or merge.")
    ] = "auto"
    scale: Annotated[str, option("S", "none, standard, minmax, maxabs or global.")] = "none"
    formulation: Annotated[
        str, option("NAME", "c_svc, nu_svc, epsilon_svr, nu_svr or one_class.")
    ] = "c_svc"
    kernel: Annotated[str, option("K", "linear, rbf, poly or precomputed.")] = "rbf"
    gamma: Annotated[str, option("G", "For rbf and poly: scale, auto or a number.")] = "scale"
    degree: Annotated[int, option("D", "For poly.")] = 3
    coef0: Annotated[float, option("R", "For poly.")] = 0.0
    C: Annotated[
        float | None,
        option("VALUE", "The penalty. inf is the hard margin. Default: 1.", "-C", "--C"),
    ] = None
    nu: Annotated[
        float | None, option("SHARE", "For nu_svc, nu_svr and one_class. Default: 0.5.")
    ] = None
    epsilon: Annotated[
        float | None, option("ERROR", "For epsilon_svr: what costs nothing. Default: 0.1.")
    ] = None
    class_weight: Annotated[
        list[str] | None,
        option("W", "Multiplies C by class: balanced, or LABEL=WEIGHT; repeat for each class."),
    ] = None

    def problem(self, data: str) -> "Problem":
        """The problem on all of DATA: a built-in name, a URL or a file. Nothing is read yet."""
        from svmbench.config import KernelSettings, values
        from svmbench.config.problem import Problem
        from svmbench.formulation.building import check_kernel

        kernel = KernelSettings(
            read_flag("--kernel", values.kernel_name, self.kernel),
            read_flag("--gamma", values.gamma, self.gamma),
            read_flag("--degree", values.degree, self.degree),
            read_flag("--coef0", values.finite_number, self.coef0),
        )
        check_kernel(kernel.name, kernel.gamma, kernel.degree, kernel.coef0)
        weights = _class_weight(self.class_weight)
        formulation = self._formulation(weights)
        source = self._source(data, kernel.name == "precomputed", formulation.task)
        return Problem(source, kernel, formulation, weights)

    def suited(self, problem: "Problem") -> "Problem":
        """The problem to fit. If neither C nor ε was given, they follow a regression's target."""
        from svmbench.explain.target_scale import suited_to_target

        return suited_to_target(problem) if self.C is None and self.epsilon is None else problem

    def _formulation(self, weights: "ClassWeight") -> "Formulation":
        from svmbench.config import values
        from svmbench.config.settings import unused_setting
        from svmbench.formulation import FORMULATIONS

        kind = FORMULATIONS[read_flag("--formulation", values.formulation_name, self.formulation)]
        given = {
            "nu": read_flag("--nu", values.nu, self.nu),
            "epsilon": read_flag("--epsilon", values.epsilon, self.epsilon),
            "class_weight": weights,
        }
        for key, value in given.items():
            if value is not None and (fault := unused_setting(key, [kind.name])):
                raise InputError(f"--{key.replace('_', '-')}: {fault}")
        given["C"] = read_flag("-C", values.penalty, self.C)
        return kind(**{key: given[key] for key in kind.parameters if given[key] is not None})

    def _source(self, data: str, precomputed: bool, task: "Task") -> "Source":
        from svmbench.config import values
        from svmbench.datasets import SCALES, Source, default_name
        from svmbench.datasets.locations import places_of

        if data.endswith((".yaml", ".yml")):
            raise InputError(
                "This command takes data, not a config. Use 'svmbench run CONFIG'; "
                "'svmbench recommend' then takes the folder that it writes."
            )
        return Source(
            default_name(data),
            **places_of(data, self.test),
            test_fraction=0,
            label=self.label,
            positive=tuple(self.positive or ()),
            drop=tuple(self.drop or ()),
            keep=tuple(self.keep or ()),
            encoding=self.encoding,
            spellings=self.spellings.lower(),
            scale=read_flag("--scale", values.choice, self.scale, SCALES, "scale"),
            precomputed=precomputed,
            task=task,
        )


def _class_weight(given: list[str] | None) -> "ClassWeight":
    """``class_weight`` in the user's labels, for `Dataset.coded_weights`."""
    from svmbench.config import values

    if not given or given == ["none"]:
        return None
    if given == ["balanced"]:
        return "balanced"
    # A label may itself contain "=", as in "<=50K".
    pairs = [entry.rpartition("=") for entry in given]
    weights = {label: weight for label, _, weight in pairs}
    if "" in weights or len(weights) < len(pairs):
        raise InputError(
            "--class-weight: Give 'balanced', or LABEL=WEIGHT once for each class, as in "
            "--class-weight yes=5 --class-weight no=1."
        )
    return read_flag("--class-weight", values.class_weight, weights)


def read_flag(flag: str, read: Callable[..., Any], given: Any, *more: Any) -> Any:
    """A flag's value, read as a config's would be, with the flag's name in any error."""
    try:
        return None if given is None else read(given, *more)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error
