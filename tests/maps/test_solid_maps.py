"""Both maps from the ball, on solids."""

from functools import cache, partial

import numpy as np
import pytest
import trimesh
from solid_shapes import egg_with_slivers, hollow_cube, ring
from support.soundness import reference_points

import fem_flow as ff
from fem_flow.core.errors import InputError
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.maps.cone.spherical import polar
from fem_flow.maps.elastic.composite_bound import _meeting

both = pytest.mark.parametrize("build", [ff.potential_map, ff.elastic_map])


@cache
def banana():
    surface = trimesh.creation.icosphere(2)
    x, y, z = (surface.vertices * [2, 0.6, 0.5]).T
    return trimesh.Trimesh(np.column_stack([x + 10, y + 0.4 * x**2, z]), surface.faces)


@cache
def on_banana(build):
    return build(ff.Domain(banana()), 1500)


@both
def test_the_map_is_exact_and_invertible(build):
    g = on_banana(build)
    x = 0.999 * reference_points(g, 11)
    differences = np.stack([g(x + 1e-7 * e) - g(x - 1e-7 * e) for e in np.eye(3)], axis=2) / 2e-7
    assert np.quantile(abs(differences - g.jacobian(x)).max(axis=(1, 2)), 0.9) < 1e-6
    assert np.quantile(abs(np.linalg.det(g.jacobian(x)) - 1), 0.99) < 1e-9
    assert np.quantile(abs(g.inverse(g(x)) - x), 0.999) < 1e-9


@both
def test_the_image_has_the_solids_own_moments(build):
    g, solid = on_banana(build), banana()
    y, inertia = g(reference_points(g, 16)), solid.moment_inertia / solid.volume
    assert g.reference.volume == pytest.approx(solid.volume, rel=1e-12)
    assert g.domain.contains(y).all()
    np.testing.assert_allclose(y.mean(axis=0), solid.center_mass, atol=3e-3)
    np.testing.assert_allclose(np.cov(y.T), np.trace(inertia) / 2 * np.eye(3) - inertia, atol=4e-3)


@both
def test_the_centre_and_the_boundary_are_mapped(build):
    g = on_banana(build)
    special = np.vstack([np.zeros(3), g.reference.radius * np.eye(3), -g.reference.radius * np.eye(3)])
    assert g.domain.contains(g(special)).all()
    assert np.isfinite(g.jacobian(special)).all()
    assert g.reference.contains(g.inverse(banana().vertices)).all()


def test_the_continuous_map_takes_the_sphere_to_the_surface():
    g = on_banana(ff.elastic_map)
    np.testing.assert_allclose(np.linalg.norm(g.inverse(banana().vertices), axis=1), g.reference.radius, rtol=1e-9)


def test_the_bounds_hold_for_the_map_and_its_inverse():
    g = on_banana(ff.elastic_map)
    singular = np.linalg.svd(g.jacobian(reference_points(g, 15)), compute_uv=False)
    assert singular.max() <= g.lipschitz < 1.35 * singular.max()
    assert 1 / singular.min() <= g.inverse_lipschitz
    assert 0 < g.seam < 0.01 * g.domain.volume ** (1 / 3)


def test_the_lipschitz_bound_covers_every_pair_of_pieces_that_a_point_passes_through():
    g = on_banana(ff.elastic_map)
    pieces, leg = g.cone.pieces(), g.legs[0]
    directions = polar(np.random.default_rng(0).normal(size=(1500, 3)), np.inf)[1]
    corners = leg.source.points[leg.source.cells]
    worst = corners[np.argsort(-g.stretch)[:300]]
    weights = 0.001 + 0.996 * np.random.default_rng(1).dirichlet([0.3] * 4, 100)  # a cone may only graze a cell
    points = np.concatenate([0.6 * directions, *np.einsum("ni,cia->nca", weights, worst[:20]), worst.mean(axis=1)])
    cells, facets = leg.source.locator(points, 1e-9)[0], g.cone._from_surface(polar(points, np.inf)[1])
    facets, cells = facets[cells >= 0], cells[cells >= 0]
    met = _meeting(pieces.corners, facets.astype(int), corners, cells.astype(int), cells + 1)
    np.testing.assert_array_equal(met[:, 1], cells)

    composite = 0
    for starts, jacobians in leg.jacobians(np.unique(cells)):
        present = np.isin(cells, starts)
        points, rows = np.nonzero(facets[present, None] == pieces.facets)
        following = jacobians[np.searchsorted(starts, cells[present])][points]
        composite = pieces.stretches_before(following, rows).max(initial=composite)
    assert composite <= g.lipschitz < min(1.1 * composite, g.cone.lipschitz * g.stretch.max())


def test_slivers_in_the_surface_cost_little_stretch():
    clean, ragged = (ff.elastic_map(ff.Domain(egg_with_slivers(closeness)), 1000) for closeness in (1, 0.003))
    assert ragged.stretch.max() < 2 * clean.stretch.max()
    assert ragged.lipschitz < 6 * clean.lipschitz


def test_the_seam_bounds_the_distance_to_the_continuous_cone_map():
    cone = on_banana(ff.elastic_map).cone
    directions = polar(np.random.default_rng(0).normal(size=(20_000, 3)), np.inf)[1]
    triangles = cone._from_sphere(directions)
    central = np.linalg.solve(cone._sphere.corners[triangles].swapaxes(1, 2), directions[..., None])[..., 0]
    central /= central.sum(axis=1, keepdims=True)
    cone._shift.carry(triangles, central)
    gaps = np.linalg.norm(
        interpolate(cone._surface, triangles, central) - cone.forward(cone.radius * directions), axis=1
    )
    assert cone.seam / 30 < gaps.max() <= cone.seam


@pytest.mark.parametrize("build", [partial(ff.potential_map, order=1), ff.elastic_map])
@pytest.mark.parametrize(("solid", "cut"), [(ring, "1 handle"), (hollow_cube, "1 cavity")])
def test_a_solid_that_is_cut_open_is_covered_evenly(build, solid, cut):
    g, inertia = build(ff.Domain(solid()), 500), solid().moment_inertia / solid().volume
    y = g(reference_points(g, 13))
    assert f"cuts for {cut}" in g.route
    assert not g.one_to_one
    assert g.domain.contains(y).all()
    np.testing.assert_allclose(np.cov(y.T), np.trace(inertia) / 2 * np.eye(3) - inertia, atol=6e-3)


def test_a_lobe_behind_a_neck_is_balanced_with_little_stretch():
    blocks = [[[0, 0, 0], [1, 1, 1]], [[1.1, 0, 0], [1.7, 1, 1]], [[0.9, 0.3, 0.3], [1.2, 0.7, 0.7]]]
    clamp = trimesh.boolean.union([trimesh.creation.box(bounds=corners) for corners in blocks])
    g = ff.elastic_map(ff.Domain(clamp), cells=600)
    assert g.route == "rounding; sharpened, then balanced"
    assert g.stretch.max() < 30


def test_a_solid_has_no_box():
    with pytest.raises(InputError, match="planar"):
        ff.elastic_map(ff.Domain(banana()), reference="box")
