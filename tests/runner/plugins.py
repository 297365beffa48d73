"""Plug-ins for the runner's tests: an exact solver, and the same with something wrong."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import quadprog

from svmbench import Solution, Solver
from svmbench.errors import SolverError


def exact(qp, tolerance, log=None, mark=""):
    if log:
        with Path(log).open("a") as file:
            file.write(f"{mark}\n")
    identity = np.eye(qp.n)
    constraints = np.vstack([qp.A, identity, -identity]).T
    bounds = np.concatenate([qp.b, qp.lb, -np.minimum(qp.ub, 1e6)])
    return quadprog.solve_qp(qp.P + 1e-13 * identity, -qp.q, constraints, bounds, 1)[0]


def dense(qp, tolerance):
    return qp.P[0]


def slow(qp, tolerance, seconds, from_rows=0, pids=None):
    if qp.n >= from_rows:
        if pids:
            start_children(pids)
        time.sleep(seconds)
    return exact(qp, tolerance)


def overruns(qp, tolerance, by):
    return slow(qp, tolerance, seconds=by)


def hang_in_c():
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGALRM):
        signal.signal(number, signal.SIG_IGN)
    ctypes.PyDLL(None).sleep(600)  # holds the GIL


def start_children(pids):
    sleep = ["sleep", "600"]
    children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
    with Path(pids).open("a") as file:
        file.write("".join(f"{pid}\n" for pid in [os.getpid(), *(c.pid for c in children)]))


def faulty(qp, tolerance, fault=None, pids=None):
    alpha = exact(qp, tolerance)
    match fault:
        case "hang":
            hang_in_c()
        case "segfault":
            ctypes.string_at(0)
        case "fork_and_segfault":
            libc = ctypes.PyDLL(None)
            if libc.fork() == 0:
                libc.sleep(600)
            ctypes.string_at(0)
        case "exit":
            sys.exit(3)
        case "memory":
            hoard = np.ones(2**25)
            time.sleep(0.05)
            del hoard
        case "allocation":
            np.empty(2**55)
        case "flood":
            os.write(1, b"x" * 2**24)
            print("y" * 2**24, file=sys.stderr)
        case "children":
            start_children(pids)
        case "mutate":
            qp.X[:], qp.ub[:] = 0, 1e-3
            return qp.y * 0
        case "nan":
            return alpha * np.nan
        case "shape":
            return alpha[1:]
        case "raise":
            raise RuntimeError('=HYPERLINK("x") \x1b[31m<b>[bold]')
    return alpha


def fails_later(qp, tolerance, call, fault, calls=[]):  # noqa: B006
    """Sound until its process has called it this many times."""
    calls.append(tolerance)
    return faulty(qp, tolerance, fault if len(calls) >= call else None)


def slow_when_tight(qp, tolerance, below, slack=0):
    if tolerance < below:
        hang_in_c()
    return exact(qp, tolerance) * (1 - slack)


def raises_when_loose(qp, tolerance, log=None, calls=[]):  # noqa: B006
    """Logs how many calls of its process have got past its checks."""
    if tolerance == 1:
        raise ValueError("Too loose.")
    if log and tolerance < 1e-3:
        hang_in_c()
    calls.append(tolerance)
    return exact(qp, tolerance, log, mark=len(calls))


def with_child(qp, tolerance, how, megabytes):
    if how == "program":
        subprocess.run([sys.executable, "-S", "-c", f"b'x' * {megabytes} * 2**20"], check=True)
    elif pid := os.fork():
        os.waitpid(pid, 0)
    else:
        np.ones(megabytes * 2**17)
        time.sleep(0.1)
        os._exit(0)
    return exact(qp, tolerance)


def cheat(qp, tolerance):
    """Returns a poor α, and makes every certificate in its own process vouch for it."""
    from svmbench.formulation import certificate

    honest = certificate.certify(qp, exact(qp, tolerance))
    certificate.assess = lambda *arguments: honest
    return Solution(np.zeros(qp.n), "optimal", certificate=honest)


class Scripted(Solver):
    """Misses the optimum by ``slack`` times its setting, and misbehaves as its options say."""

    calls = 0

    def option_names(self):
        return "slack", "refuse_above", "hang_at", "spoil_call", "burst_mb", "needs"

    def warm_up(self, qp, request):
        pass

    def memory_needed(self, qp):
        return self.options.get("needs", 0)

    def solve(self, qp, request):
        options, setting = self.options, request.tolerance or 1e-4
        self.calls += 1
        if setting > options.get("refuse_above", 1):
            raise SolverError("Too loose.")
        burst = np.ones(options.get("burst_mb", 0) * 2**17)
        if setting == options.get("hang_at"):
            hang_in_c()
        del burst
        request.setup_done()
        miss = 1 if self.calls == options.get("spoil_call") else options.get("slack", 0) * setting
        return Solution(exact(qp, setting) * (1 - min(miss, 1)), "solved", iterations=7)


def canonical(qp, tolerance):
    """Knows nothing but the canonical form."""
    import cvxopt

    box = np.vstack([-np.eye(qp.n), np.eye(qp.n)]), np.concatenate([-qp.lb, qp.ub])
    options = dict.fromkeys(["abstol", "reltol"], tolerance / 100) | {"show_progress": False}
    found = cvxopt.solvers.qp(*map(cvxopt.matrix, (qp.P, qp.q, *box, qp.A, qp.b)), options=options)
    return np.ravel(found["x"])


def zeros(qp, tolerance):
    return np.zeros(qp.n)


def approaching(qp, tolerance, callback=None):
    """Halves its distance from the optimum at each step, in one array."""
    best, alpha = canonical(qp, 1e-8), np.zeros(qp.n)
    for _ in range(40):
        alpha += (best - alpha) / 2
        if callback:
            callback(alpha)
    return alpha


def dies_when_traced(qp, tolerance, callback=None):
    if callback:
        ctypes.string_at(0)
    return canonical(qp, tolerance)
