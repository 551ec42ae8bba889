"""The command as a process of its own: start-up, signals, a full disk, pipes and memory."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest
import shapely
from command_line import ELL, contents, python, start, write_features, write_wkt

from fem_flow.core.jit.compiled import COMPILING

PATIENCE = 10  # seconds, for a stop; each job that is stopped here would take minutes

# With two drafts open, it either holds the GIL for ever, or hangs after publishing the first.
STUCK = """
import pathlib, sys
from fem_flow.cli.stopping import supervise
from fem_flow.core.files import atomic_paths

def hang():
    print("hanging", file=sys.stderr, flush=True)
    sum(range(10**18))

supervise()
with atomic_paths("p.csv", "q.csv") as drafts:
    for draft in drafts:
        draft.write_text("new")
    if sys.argv[1] == "working":
        hang()
    replace = pathlib.Path.replace
    pathlib.Path.replace = lambda *paths: (replace(*paths), hang())
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wkt(tmp_path / "ell.wkt", ELL)
    write_features(tmp_path / "many.geojson", {str(k): shapely.box(k, 0, k + 1, 1) for k in range(50)})
    (tmp_path / "p.csv").write_text("earlier")


def stopped(process, stage, number):
    """What the process says after a signal to its group, a little into this stage. It must leave no child behind."""
    try:
        assert any(stage in line for line in process.stderr)
        time.sleep(0.7)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, number)
        assert process.wait(PATIENCE) == -number
        deadline = time.monotonic() + PATIENCE
        while any(map(is_working, children)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return process.communicate()[1].replace(f"{COMPILING}\n", "")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("line", "stage", "number"),
    [
        ("walk ell.wkt --thin 1e9 -o p.csv", "Warming up", signal.SIGINT),
        ("map ell.wkt --each --cells 2e6 -o .", "Working", signal.SIGINT),
        ("run cube.geo -o .", "Reading", signal.SIGINT),
        ("sample many.geojson --each -n 1e5 --method blue-noise -o p.csv", "Working", signal.SIGTERM),
    ],
)
def test_a_stop_is_prompt_quiet_and_loses_nothing(tmp_path, line, stage, number):
    (tmp_path / "cube.geo").write_text('SetFactory("OpenCASCADE"); Sphere(1) = {0, 0, 0, 1}; Mesh.MeshSizeMax = 0.002;')
    before = contents(tmp_path)
    assert stopped(start(*line.split()), stage, number) == "Stopped.\n"
    assert contents(tmp_path) == before


def stuck(phase):
    command = [sys.executable, "-c", STUCK, phase]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


@pytest.mark.parametrize(("phase", "changes"), [("working", {}), ("publishing", {"p.csv": b"new", "q.csv": b"new"})])
def test_a_stop_waits_for_no_compiled_loop_and_keeps_all_outputs_or_none(tmp_path, phase, changes):
    before = contents(tmp_path)
    assert stopped(stuck(phase), "hanging", signal.SIGINT) == "Stopped.\n"
    assert contents(tmp_path) == before | changes


def test_a_crash_is_reported_and_leaves_no_draft(tmp_path):
    before, process = contents(tmp_path), stuck("working")
    assert process.stderr.readline() == "hanging\n"
    psutil.Process(process.pid).children()[0].kill()
    assert "lack of memory" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1
    assert contents(tmp_path) == before


def test_the_work_does_not_outlive_a_killed_command():
    process = start("walk", "ell.wkt", "--thin", "1e9")
    assert any("Warming up" in line for line in process.stderr)
    process.kill()
    assert process.communicate(timeout=PATIENCE)[0] == ""  # the pipe closes only when the work has ended


@pytest.mark.parametrize("line", ["sample ell.wkt -n 1e5 -o p.csv", "run ell.wkt --cells 100 -o ."])
def test_a_full_disk_loses_nothing(tmp_path, line):
    before = contents(tmp_path)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (200_000, 200_000))
    process = start(*line.split(), "-q", preexec_fn=limit, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"})
    message = process.communicate()[1]
    assert process.returncode == 1
    assert message.startswith("Error: Cannot write")
    assert "draft" not in message
    assert contents(tmp_path) == before


def test_a_closed_pipe_ends_it_quietly():
    process = start("sample", "ell.wkt", "-n", "5e8", "-q")
    assert process.stdout.readline() == "x,y\n"
    process.stdout.close()
    assert process.stderr.read() == ""
    assert process.wait() == 1


def test_help_and_import_load_no_numerical_library():
    script = """
import sys, fem_flow
from fem_flow.cli.main import commands
for name in commands.commands:
    commands([name, "--help"], standalone_mode=False)
assert not {"numpy", "numba", "rich"} & set(sys.modules)
"""
    assert python(script).stdout.count("Usage:") == 5
