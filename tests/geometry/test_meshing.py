"""Meshes of polygons, and the child process that makes them."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
from solid_shapes import prism

import fem_flow as ff
from fem_flow.core.errors import MeshingError
from fem_flow.geometry.meshing.generate import mesh_boundary
from fem_flow.geometry.meshing.gmsh_process import GmshError, call_gmsh

ELL = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]], float)
EDGES = np.column_stack([np.arange(6), np.roll(np.arange(6), -1)])


@pytest.mark.parametrize("cells", [200, 2_000, 100_000])
def test_a_mesh_has_about_the_cells_asked_for(cells):
    domain = ff.Domain(ELL)
    mesh = domain.inner_mesh(cells)
    assert len(mesh.cells) == pytest.approx(cells, rel=0.15) and mesh.quality.min() > 0.75
    assert domain.inner_mesh(cells) is mesh


def test_cells_are_graded_down_to_a_tiny_hole():
    mesh = ff.Domain(shapely.box(0, 0, 1, 1) - shapely.box(0.5, 0.5, 0.50001, 0.50001)).inner_mesh(500)
    assert mesh.quality.min() > 0.5 and len(mesh.cells) < 2_000


@pytest.mark.parametrize("width", [1e-4, 1e-9])
def test_a_hair_costs_few_cells(width):
    mesh = ff.Domain(ELL * [1, width]).inner_mesh(500)
    assert mesh.volume == pytest.approx(1, rel=1e-9) and mesh.volumes.min() > 0 and len(mesh.cells) < 3_000


@pytest.mark.parametrize("corners", [4_000, 6_000])
def test_detailed_rings_get_good_cells_though_they_touch_or_lie_on_a_circle(corners):
    disk = shapely.Point(0, 0).buffer(1, quad_segs=corners // 4)
    shape = (disk - shapely.Polygon([(1, 0), (0.5, 0.2), (0.5, -0.2)])) | shapely.box(2, 0, 3, 1)
    mesh = ff.Domain(shape).mesh()
    assert mesh.volume == pytest.approx(shape.area, rel=1e-12)
    assert np.quantile(mesh.quality, 0.01) > 0.6


@pytest.mark.parametrize("fault", ["crash", "gap"])
def test_a_failure_of_gmsh_is_an_error_and_never_a_poorer_mesh(fault, monkeypatch):
    def faulty(*arguments, seconds):
        if fault == "crash":
            raise GmshError("gmsh failed")
        points, cells, parts = call_gmsh(*arguments, seconds=seconds)
        return points, cells[1:], parts[1:]

    monkeypatch.setattr("fem_flow.geometry.meshing.plane.call_gmsh", faulty)
    with pytest.raises(MeshingError, match="simplify"):
        ff.Domain(ELL).mesh(100)


def test_a_kept_boundary_comes_first_and_stays_whole():
    mesh = mesh_boundary(ELL, EDGES[::-1], 0.5, keep=True)
    assert (mesh.points[:6] == ELL).all() and mesh.volume == pytest.approx(3)
    assert sorted(mesh.topology.boundary.tolist()) == EDGES.tolist()


def test_threads_get_the_same_mesh():
    with ThreadPoolExecutor(4) as pool:
        meshes = list(pool.map(lambda _: ff.Domain(ELL).inner_mesh(300), range(6)))
    assert all(np.array_equal(mesh.points, meshes[0].points) for mesh in meshes)


def slow_job(seconds):
    """Two million triangles in a disk."""
    ring = np.exp(2j * np.pi * np.arange(3000) / 3000).view(float).reshape(-1, 2)
    return call_gmsh("plane.fill_rings", ring, [[np.arange(3000)]], np.ones(3000), 2e-3, 0.4, seconds=seconds)


def test_ctrl_c_stops_gmsh_and_the_next_call_works():
    ff.Domain(ELL).inner_mesh(50)
    key = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    key.start()
    with pytest.raises(KeyboardInterrupt):
        try:
            slow_job(seconds=30)
        finally:
            key.cancel()
    assert ff.Domain(ELL).inner_mesh(50).volume == pytest.approx(1)


def test_a_job_that_runs_on_is_stopped():
    with pytest.raises(MeshingError, match="did not finish"):
        slow_job(seconds=0.3)


SCRIPT = """
import multiprocessing, os, signal, sys
import fem_flow as ff

def count(_):
    return len(ff.Domain([[0, 0], [1, 0], [0, 1]]).inner_mesh(100).cells)

if __name__ == "__main__":
    before = signal.getsignal(signal.SIGINT), dict(os.environ)
    ours = count(0)
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        assert pool.map(count, range(2)) == [ours] * 2
    assert count(0) == ours and "gmsh" not in sys.modules
    assert before == (signal.getsignal(signal.SIGINT), dict(os.environ))
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_mesh_in_silence_and_leave_nothing(start, tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    command = [sys.executable, "-W", "error::ResourceWarning", "job.py", start]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [file.name for file in tmp_path.iterdir()] == ["job.py"]


@pytest.mark.parametrize("seed", [188, 213])
def test_every_wall_of_a_prism_is_meshed(seed):
    solid = prism(seed)
    domain = ff.Domain(solid)
    assert domain.inner_mesh().volume * domain.inner_frame.scale**3 == pytest.approx(solid.volume, rel=1e-9)
