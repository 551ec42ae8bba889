"""Solids that surface tension alone does not bring onto the sphere."""

from itertools import pairwise

import numpy as np
import pytest
import trimesh
from solid_shapes import coil, cup, egg_with_slivers, plate, ring

import fem_flow as ff
from fem_flow.embedding.elasticity.constraints import Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.tension import Shape
from fem_flow.embedding.solid.cuts import cut_to_ball, handles_and_cavities
from fem_flow.embedding.solid.rounding import in_ball, round_to_ball, rounded
from fem_flow.embedding.solid.slivers import smoothed
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.motion import safe_share
from fem_flow.geometry.mesh.refine import without_boundary_chords


def assert_inscribed(embedding):
    radii = np.linalg.norm(embedding.points[embedding.mesh.topology.boundary_vertices], axis=1)
    np.testing.assert_allclose(radii, radii[0], rtol=1e-12)
    assert embedding.reference_mesh.volumes.min() > 0


def assert_a_path(rounding):
    """From a sphere to a copy of the mesh, with no fold on the way."""
    mesh, frames = rounding.mesh, rounding.frames
    assert_inscribed(Embedding(mesh, frames[0], Sphere))
    assert Shape(frames[0], mesh.topology.boundary).cosines.min() > 0
    assert all(safe_share(mesh.moved(a), b - a, least=0.01) == 1 for a, b in pairwise(frames))
    np.testing.assert_allclose(frames[-1], mesh.points - mesh.centroid, atol=1e-12)


def test_a_cup_is_opened_and_not_squeezed_shut():
    mesh, frames = round_to_ball(ff.Domain(cup()).inner_mesh(600))
    assert_inscribed(embedding := Embedding(mesh, frames[0], Sphere))
    assert embedding.strain.stretch.max() < 15


def test_a_coil_is_straightened_first():
    domain = ff.Domain(coil())
    assert_a_path(rounding := rounded(domain.inner_mesh(600)))
    assert rounding.route == "rounding, straightened first"
    longest = max(np.linalg.norm(np.ptp(points, axis=0)) for points in rounding.frames) * domain.volume ** (1 / 3)
    assert longest > 0.7 * 3 * 2 * np.pi  # the length of the wire


def test_holes_and_narrow_slots_do_not_close_into_pleats():
    assert_a_path(rounding := rounded(ff.Domain(plate([0.7, 2.5, 4.3], [1.5, 3.5])).inner_mesh(1000)))
    assert rounding.route == "rounding with cuts for 3 handles"


def test_rounding_that_makes_no_progress_is_given_up(monkeypatch):
    steps = []
    monkeypatch.setattr("fem_flow.embedding.solid.rounding._Solid.step", lambda *_, **__: steps.append(0) or 0)
    with pytest.raises(ff.ConvergenceError, match=r"facets .* outwards.*source_map"):
        rounded(ff.Domain(ring()).inner_mesh(300))
    assert len(steps) < 100


@pytest.mark.parametrize("holes", [[2.5], [0.7, 1.6, 2.5, 3.4, 4.3]])
def test_each_hole_is_cut_by_little_more_than_the_shortest_way_out(holes):
    domain = ff.Domain(plate(holes))
    mesh = domain.mesh(2000)
    opened = cut_to_ball(mesh)
    assert handles_and_cavities(mesh.topology) == (len(holes), 0)
    assert handles_and_cavities(opened.topology) == (0, 0)
    np.testing.assert_array_equal(opened.points[opened.cells], mesh.points[mesh.cells])
    whole, parted = (facet_sizes(each.points, each.topology.boundary).sum() for each in (mesh, opened))
    assert 0.5 * 0.5 <= (parted - whole) / 2 / len(holes) + 1e-9 < 1.5 * 0.8 * 0.5  # the bridges are 0.5 and 0.8 long


def test_cavities_are_opened_to_the_outside():
    voids = [trimesh.creation.box([1, 1, 1]).apply_translation([x, 0.1, 0]) for x in (-1, 1)]
    mesh = ff.Domain(trimesh.util.concatenate([trimesh.creation.box([4, 2, 2]), *voids])).inner_mesh(800)
    assert_a_path(rounding := rounded(mesh))
    assert rounding.route == "rounding with cuts for 2 cavities"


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
    better, rim = smoothed(mesh), mesh.topology.boundary_vertices
    assert better.quality.min() > 0.1
    np.testing.assert_array_equal(better.points[rim], mesh.points[rim])
