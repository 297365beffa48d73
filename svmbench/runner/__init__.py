"""From a config to saved rows. Read `sweep`, `plan`, `batch`, `trial` and `search`, in order."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from svmbench.runner.sweep import Progress, retime, run_sweep

__all__ = ["Progress", "retime", "run_sweep"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since every worker imports this package and needs none of them.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(f"{__name__}.sweep:{name}")
