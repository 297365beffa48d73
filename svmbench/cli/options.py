"""How commands declare their options, and the rules that hold for all of them."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Signature, signature
from typing import Annotated, Any

import typer
from typer.core import TyperCommand


def option(metavar: str | None, meaning: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=meaning, **settings)


INTERRUPTED = 130
"""The exit status after Ctrl-C."""

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A file, a URL, or a built-in name such as moons.")
]
Tolerance = Annotated[float, option("T", "The relative gap to certify.")]
Scheduler = Annotated[str | None, option("ADDRESS", "Run on this Dask scheduler's workers.")]
AsJson = Annotated[bool, option(None, "Print one JSON object.", "--json")]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter that is a dataclass stands for its fields, so that commands can share options."""
    own = signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    parts = (signature(groups[n]).parameters.values() if n in groups else [own[n]] for n in own)
    flat = [one.replace(kind=one.KEYWORD_ONLY) for part in parts for one in part]
    call.__signature__ = Signature(flat)  # type: ignore[attr-defined]
    return call


class StrictCommand(TyperCommand):
    """Refuses a second value for an option that takes one, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not (
                option.multiple or getattr(option, "is_flag", False)
            ):
                ctx.fail(f"{option.opts[0]} takes one value, but was given {given.count(option)}.")
        return super().parse_args(ctx, args)
