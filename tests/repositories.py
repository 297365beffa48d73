"""Git repositories with a solver whose speed and answer change from commit to commit."""

import subprocess
from pathlib import Path

CONFIG = """
datasets: [{builtin: separable, rows: 24}]
solvers: [mine.py:solve]
tolerance: 1e-4
repeats: 5
"""
# Arithmetic and not sleep, so that it feels a busy machine as a real solver does.
SOLVER = """
import quadprog, numpy as np

def solve(qp, tolerance):
    sum(step * step % 7 for step in range({steps}))
    rows = np.vstack([qp.y, np.eye(qp.n), -np.eye(qp.n)])
    bounds = np.concatenate([np.zeros(qp.n + 1), -qp.ub])
    return {scale} * quadprog.solve_qp(qp.P + 1e-9 * np.eye(qp.n), -qp.q, rows.T, bounds, 1)[0]
"""


def solver(steps=0, scale=1):
    return SOLVER.format(steps=steps, scale=scale)


class Repo:
    def __init__(self, root: Path):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        identity = "-c", "user.name=svmbench", "-c", "user.email=tests@example.invalid"
        command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
        done = subprocess.run(command, cwd=self.root, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, subject, files=None):
        """Write and commit files by name, and return the commit's hash."""
        for name, text in (files or {}).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", subject)
        return self.git("rev-parse", "HEAD")
