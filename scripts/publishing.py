"""What every script shares: its command line, and writing a table to ``results/``."""

import argparse
import sys
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from svmbench.presentation.tables import markdown_table
from svmbench.store import describe_machine, package_versions, write_csv

ROOT = Path(__file__).resolve().parents[1]
# Some scripts build their input with the tests' helpers.
sys.path.append(str(ROOT))

Part = Callable[[Path], None]


def run_parts(parts: list[Part] | dict[str, Part], description: str | None) -> None:
    """Run the parts that the command line names, or all. Each is given the folder to write to."""
    named = parts if isinstance(parts, dict) else {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(named)}; all by default")
    parser.add_argument("--out", type=Path, default=ROOT / "results", help="the folder to write to")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(named):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.parts or named:
        named[name](arguments.out.resolve())


def shown(row: dict[str, Any]) -> dict[str, Any]:
    """Print a row as soon as it is measured, and return it."""
    cells = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
    print(*cells, sep=", ", file=sys.stderr, flush=True)
    return row


def with_earlier_rows(row: dict[str, Any], table: Path) -> pd.DataFrame:
    """A saved table with ``row`` added, in place of any row that has the same first cell."""
    key = next(iter(row))
    earlier = pd.read_csv(table).to_dict("records") if table.exists() else []
    return pd.DataFrame({each[key]: each for each in (*earlier, row)}.values(), columns=list(row))


def publish(name: str, title: str, method: str, frame: pd.DataFrame, out: Path) -> None:
    """Write ``name.csv`` and ``name.md``. ``method`` is Markdown, and may state the totals."""
    write_csv(frame, out / f"{name}.csv")
    machine = ", ".join(f"{key} {value}" for key, value in describe_machine().items())
    versions = ", ".join(f"{key} {value}" for key, value in package_versions().items())
    parts = [
        f"# {title}",
        method.strip(),
        markdown_table(frame),
        f"Measured on {date.today()} by `scripts/{Path(sys.argv[0]).name}`. Machine: {machine}.",
        f"Versions: {versions}.",
    ]
    text = "\n\n".join(parts) + "\n"
    (out / f"{name}.md").write_text(text, encoding="utf-8")
    print(text)
