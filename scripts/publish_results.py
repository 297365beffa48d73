"""Regenerates `results/`. It needs every extra, $SVMBENCH_DATA and a quiet machine."""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from publishing import ROOT, run_parts


def python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], cwd=ROOT, check=True)


def publish_run(name: str, chart: str, out: Path) -> None:
    """Run ``configs/NAME.yaml`` afresh, and keep its table, its report and one chart."""
    with tempfile.TemporaryDirectory() as scratch:
        run, charts = Path(scratch, name), Path(scratch, "charts")
        python("-m", "svmbench", "run", f"configs/{name}.yaml", "--out", run)
        python("-m", "svmbench", "report", run, "--charts", charts, "--chart-format", "svg")
        shutil.copy(run / "results.csv", out / f"{name}.csv")
        shutil.copy(run / "report.md", out / f"{name}.md")
        shutil.copy(min(charts.glob(f"*{chart}*.svg")), out / f"{name}.svg")


def run_script(script: Path, out: Path) -> None:
    python(script, "--out", out)


if __name__ == "__main__":
    parts = {
        "sweep": partial(publish_run, "sweep", "profile"),
        "scaling": partial(publish_run, "scaling", "time-against-size"),
    }
    for script in sorted(ROOT.glob("scripts/measure_*.py")):
        parts[script.stem.removeprefix("measure_")] = partial(run_script, script)
    run_parts(parts, __doc__)
