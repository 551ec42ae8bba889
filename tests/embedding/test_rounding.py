"""Solids that surface tension alone does not bring onto the sphere."""

import numpy as np
from solid_shapes import coil, cup, egg_with_slivers

import fem_flow as ff
from fem_flow.embedding.solid.rounding import in_ball
from fem_flow.geometry.mesh.motion import safe_share
from fem_flow.geometry.mesh.refine import without_boundary_chords


def assert_inscribed(embedding):
    radii = np.linalg.norm(embedding.points[embedding.mesh.topology.boundary_vertices], axis=1)
    np.testing.assert_allclose(radii, radii[0], rtol=1e-12)
    assert embedding.reference_mesh.volumes.min() > 0


def test_a_cup_is_opened_and_not_squeezed_shut():
    embedding = in_ball(ff.Domain(cup()).inner_mesh(600))
    assert_inscribed(embedding)
    assert embedding.strain.stretch.max() < 10


def test_a_coil_is_straightened_first():
    path = ff.DomainPath.from_target(ff.Domain(coil()), 600)
    assert min(mesh.volumes.min() for mesh in path.meshes) > 0
    longest = max(np.linalg.norm(np.ptp(mesh.points, axis=0)) for mesh in path.meshes)
    assert longest > 0.7 * 3 * 2 * np.pi  # the length of the wire


def test_a_wafer_thin_cell_under_the_surface_does_not_keep_it_off_the_sphere():
    mesh = without_boundary_chords(ff.Domain(egg_with_slivers(1)).inner_mesh(1000))
    for side in np.flatnonzero(mesh.topology.twins < 0)[::40]:
        cell, corner = divmod(side, 4)
        step, slope = np.zeros_like(mesh.points), mesh.gradients[cell, corner]
        step[mesh.cells[cell, corner]] = -0.9999 * slope / (slope @ slope)
        if safe_share(mesh, step, least=5e-5) == 1:
            mesh = mesh.moved(mesh.points + step)
    assert mesh.quality.min() < 0.01
    assert_inscribed(in_ball(mesh))
