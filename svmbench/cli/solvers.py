"""`svmbench solvers`: what is installed, under which licence, and what it takes."""

import json
from textwrap import wrap
from typing import Annotated, Any

import typer

from svmbench._util.redaction import redact
from svmbench._util.wording import printable
from svmbench.errors import InputError


def solvers(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list instead.")] = False,
) -> None:
    """List the solvers. Each has its version or install command, licence and what it takes."""
    from svmbench.solvers.registry import solver_names

    entries = [_describe(name) for name in solver_names()]
    print(json.dumps(entries, indent=2) if as_json else _listing(entries))


def _describe(name: str) -> dict[str, Any]:
    """What a solver declares. No back end is imported, but a plug-in's module is."""
    from svmbench.solvers import registry

    try:
        kind = registry.solver_class(name)
    except InputError as error:  # one broken plug-in must not hide the other solvers
        return {"name": name, "installed": False, "error": redact(str(error))}
    return {
        "name": name,
        "installed": registry.is_installed(kind),
        "version": registry.solver_version(kind),
        "install": registry.install_command(kind),
        "licence": kind.licence,
        "formulations": list(kind.formulations),
        "kernels": list(kind.kernels),
        "primal": kind.primal,
        "hard_margin": kind.hard_margin,
        "summary": kind.summary,
    }


def _listing(entries: list[dict[str, Any]]) -> str:
    from svmbench.formulation import FORMULATIONS, KERNEL_NAMES

    width = max(len(entry["name"]) for entry in entries)
    lines = []
    for entry in entries:
        if "error" in entry:
            headline, details = "broken", entry["error"]
        else:
            state = f"({entry['version'] or 'installed'})" if entry["installed"] else ""
            headline = f"{entry['summary']} {state}".strip()
            svms, kernels = (
                f"all {key}" if set(entry[key]) >= set(known) else ", ".join(entry[key])
                for key, known in (("formulations", FORMULATIONS), ("kernels", KERNEL_NAMES))
            )
            margins = "any C" if entry["hard_margin"] else "finite C"
            details = f"{svms}; {kernels}; {margins}; {entry['licence']}"
        lines.append(f"{entry['name']:{width}}  {headline}")
        lines += [
            f"{'':{width}}  {line}" for line in wrap(details, 98 - width, break_on_hyphens=False)
        ]
        if "install" in entry and not entry["installed"]:
            lines.append(f"{'':{width}}  not installed; run: {entry['install']}")
    return "\n".join(map(printable, lines))
