"""Threads, forks and compilation."""

import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmbench import SVC
from svmbench._util.threads import available_threads, usable_cores
from svmbench.solvers.native.solvers import Smo
from tests.estimator.data import blobs


def fitted_values(_=None):
    X, y = blobs(4000)
    return SVC(n_jobs=2).fit(X, y).decision_function(X[:50])


def test_fits_on_several_threads_agree_and_leave_blas_as_it_was():
    expected, before = fitted_values(), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for values in pool.map(fitted_values, range(8)):
            np.testing.assert_array_equal(values, expected)
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected = fitted_values()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fitted_values).get(120), expected)


def test_threadpoolctl_limits_the_default_threads():
    with threadpool_limits(1):
        assert available_threads() == 1


_NO_CACHE_FOLDER = """
import numpy as np
from numba.core import caching

def refuse(self):
    raise PermissionError("read-only file system")

caching._CacheLocator.ensure_cache_path = refuse
import svmbench
model = svmbench.SVC(kernel="linear").fit(np.arange(100.0)[:, None], np.arange(100) > 49)
assert abs(model.coef_[0, 0] - 1) < 0.05, model.coef_
"""


def test_a_fit_where_no_cache_folder_is_writable():
    subprocess.run([sys.executable, "-c", _NO_CACHE_FOLDER], check=True, timeout=300)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_another_threads_fit_can_fit():
    expected, done = fitted_values(), threading.Event()

    def keep_fitting():
        while not done.is_set():
            fitted_values()

    thread = threading.Thread(target=keep_fitting, daemon=True)
    thread.start()
    try:
        for _ in range(4):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                np.testing.assert_array_equal(pool.apply_async(fitted_values).get(120), expected)
    finally:
        done.set()
        thread.join(120)
    assert not thread.is_alive()  # the fork must not strand the parent's fit either


def test_more_jobs_than_cores_are_capped(monkeypatch):
    asked, solve = [], Smo.solve_all
    monkeypatch.setattr(
        Smo, "solve_all", lambda *args: asked.append(args[2].threads) or solve(*args)
    )
    SVC(n_jobs=10_000).fit(*blobs())
    assert asked == [usable_cores()]
