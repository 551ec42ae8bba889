"""The library as a guest in someone else's program."""

import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from command_line import ELL, contents, python
from jupyter_client.manager import run_kernel

import fem_flow as ff
from fem_flow.core.progress import listening

# Other libraries may do as they like when they are imported, so the state is taken after that.
WATCHED = f"""
import gc, logging, os, random, signal, sys, threading, warnings
import arviz_stats.base, cvxopt.cholmod, matplotlib.figure, meshio, numba, numpy as np, scipy.stats, shapely, skfem
from PIL import Image

def state():
    return dict(
        numpy=(np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist(), np.random.get_state()[2]),
        python=(random.getstate(), gc.get_threshold(), sys.path[:], sys.getrecursionlimit(), warnings.filters[:]),
        process=(os.getcwd(), dict(os.environ), signal.getsignal(signal.SIGINT), logging.root.handlers[:]),
        matplotlib=(dict(dict.items(matplotlib.rcParams)), "matplotlib.pyplot" in sys.modules),
        others=(dict(cvxopt.cholmod.options), Image.MAX_IMAGE_PIXELS),
    )

before = state()
import fem_flow as ff
domain = ff.Domain(shapely.from_wkt("{ELL.wkt}"))
ff.run(domain, 100, 100).write(sys.argv[1])
for method in "uniform", "sobol", "blue-noise":
    ff.sample(domain, 200, method)
changed = [name for name, value in state().items() if value != before[name]]
assert not changed, changed
"""


def samples(domain):
    return ff.run(domain, samples=100, cells=100, rng=0).samples


@pytest.fixture(scope="module")
def expected():
    return samples(ff.Domain(ELL))


def test_it_prints_nothing_and_changes_no_global_state(tmp_path):
    result = python(WATCHED, tmp_path)
    assert result.stdout + result.stderr == ""


def test_progress_goes_to_a_listener_on_its_own_thread(expected):
    stages = []
    with listening(lambda stage, done, total: stages.append(stage)), ThreadPoolExecutor(1) as pool:
        pool.submit(samples, ff.Domain(ELL)).result()
        assert not stages
        samples(ff.Domain(ELL))
    assert {"Meshing", "Walking"} <= set(stages)


def test_threads_may_share_a_domain(expected, tmp_path):
    domain = ff.Domain(ELL)

    def job(name):
        ff.run(domain, samples=100, cells=100, rng=0).write(tmp_path / name)
        return contents(tmp_path / name)

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(job, "abc")
    assert all(other == first for other in others)
    assert (ff.read_points(tmp_path / "a" / "samples.csv", 2) == expected).all()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_it_works_in_worker_processes(expected, method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        result = pool.submit(ff.run, ff.Domain(ELL), samples=100, cells=100, rng=0).result(timeout=200)
    assert (result.samples == expected).all()


def test_it_works_in_a_notebook(expected, tmp_path):
    cell = f"""
import fem_flow as ff
result = ff.run(ff.Domain({list(ELL.exterior.coords)}), samples=100, cells=100, rng=0)
result.write({str(tmp_path)!r})
result
"""
    messages = []
    with run_kernel() as kernel:
        reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=200)
    assert reply["content"]["status"] == "ok", reply["content"]
    (shown,) = (message for message in messages if message["msg_type"] not in ("status", "execute_input", "stream"))
    printed = "".join(message["content"]["text"] for message in messages if message["msg_type"] == "stream")
    assert printed in ("", "fem_flow: Compiling, on first use only\n")
    assert "R-hat" in shown["content"]["data"]["text/plain"]
    assert (ff.read_points(tmp_path / "samples.csv", 2) == expected).all()


def test_it_works_where_no_cache_can_be_written(tmp_path):
    # Permissions do not bind root, so a file stands wherever a cache folder would go.
    package = shutil.copytree(Path(ff.__file__).parent, tmp_path / "fem_flow", ignore=shutil.ignore_patterns("__pyc*"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    environment = os.environ | {name: str(home) for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    before = contents(tmp_path)
    script = "import fem_flow as ff; print(ff.__file__, ff.sample(ff.Domain([[0, 0], [1, 0], [0, 1]]), 5).shape)"
    result = python(script, cwd=tmp_path, env=environment)
    assert result.stdout + result.stderr == f"{package / '__init__.py'} (5, 2)\n"
    assert contents(tmp_path) == before
