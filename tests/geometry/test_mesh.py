import numpy as np
import pytest
import shapely
import skfem
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay

import fem_flow as ff
from fem_flow.core.matrices import cofactors, spectral_norms
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.cut import boundary_loop, slit_holes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.nearby import nearby_order
from fem_flow.geometry.mesh.refine import bisect, halve_edges, quarter, without_boundary_chords

seeded = settings(max_examples=12, deadline=None, derandomize=True)
cases = given(dim=st.sampled_from([2, 3]), seed=st.integers(0, 10**6))


def delaunay(dim, rng):
    oracle = Delaunay(rng.normal(size=(60, dim)) * 10 ** rng.uniform(-1, 0, dim))
    return Mesh.from_cells(oracle.points, oracle.simplices), oracle


def boundary_measure(mesh):
    edges = np.diff(mesh.points[mesh.topology.boundary], axis=1)
    return np.sqrt(np.linalg.det(edges @ edges.swapaxes(1, 2))).sum()


@seeded
@cases
def test_the_locator_agrees_with_qhull(dim, seed):
    rng = np.random.default_rng(seed)
    mesh, oracle = delaunay(dim, rng)
    points = rng.normal(size=(2000, dim)) * mesh.points.std(axis=0)
    cells, weights = mesh.locator(points)
    np.testing.assert_array_equal(cells, oracle.find_simplex(points))
    np.testing.assert_allclose(
        interpolate(mesh, cells, weights), np.where(cells[:, None] < 0, np.nan, points), atol=1e-11
    )


def test_the_locator_takes_points_within_its_slack_and_no_others():
    mesh = Mesh.from_cells([(0, 0), (1, 0), (0, 1)], [(0, 1, 2)])
    points = np.array([(0.5, -1e-9), (0.5, -1e-7), (np.nan, 0), (np.inf, 0), (1e300, 0), (1, 0)])
    cells, weights = mesh.locator(points, 1e-8)
    assert cells.tolist() == [0, -1, -1, -1, -1, 0]
    assert weights[0].min() == 0


@seeded
@cases
def test_refinement_conforms_and_keeps_the_volume(dim, seed):
    rng = np.random.default_rng(seed)
    mesh = delaunay(dim, rng)[0]
    finer = [
        halve_edges(mesh, rng.random(len(mesh.topology.edges)) < 0.4)[0],
        bisect(mesh, rng.random(len(mesh.cells)) < 0.2)[0],
        quarter(mesh)[0] if dim == 2 else without_boundary_chords(mesh),
    ]
    for result in finer:
        assert result.volumes.min() > 0
        assert result.volume == pytest.approx(mesh.volume, rel=1e-12)
        assert boundary_measure(result) == pytest.approx(boundary_measure(mesh), rel=1e-9)  # a hanging node adds some


@pytest.mark.parametrize("cube", [skfem.MeshTri(), skfem.MeshTet()])
def test_a_thickened_mesh_has_an_interior_vertex_in_every_interior_face(cube):
    topology = without_boundary_chords(Mesh.from_cells(cube.p.T, cube.t.T)).topology
    assert not np.isin(topology.faces[topology.inner_sides], topology.boundary_vertices).all(axis=1).any()


def test_slits_turn_a_mesh_with_holes_into_a_disk():
    holes = [shapely.box(x, 1, x + 1, 2) for x in (1, 3, 5)] + [shapely.Polygon([(7, 0), (7.5, 1), (6.5, 1)])]
    mesh = ff.Domain(shapely.box(0, 0, 8, 3) - shapely.union_all(holes)).inner_mesh(400)
    disk = slit_holes(mesh)
    assert len(disk.points) - len(disk.topology.edges) + len(disk.cells) == 1
    assert len(boundary_loop(disk.topology)) == len(disk.topology.boundary)
    np.testing.assert_array_equal(disk.points[disk.cells], mesh.points[mesh.cells])


@pytest.mark.parametrize("dim", [2, 3])
def test_closed_forms_agree_with_lapack(dim):
    matrices = np.random.default_rng(0).normal(size=(500, dim, dim))
    matrices[0] = np.eye(dim)
    np.testing.assert_allclose(spectral_norms(matrices), np.linalg.norm(matrices, 2, axis=(1, 2)), rtol=1e-8)
    expected = np.linalg.det(matrices)[:, None, None] * np.linalg.inv(matrices).swapaxes(1, 2)
    np.testing.assert_allclose(cofactors(matrices), expected, atol=1e-10)


def test_nearby_order_is_a_permutation_with_short_steps():
    points = np.random.default_rng(0).random((20_000, 3))
    order = nearby_order(points, np.zeros(3), np.ones(3))
    np.testing.assert_array_equal(np.sort(order), np.arange(len(points)))
    assert np.linalg.norm(np.diff(points[order], axis=0), axis=1).mean() < 0.1  # 0.66 unsorted
