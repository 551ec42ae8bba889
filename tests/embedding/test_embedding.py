from dataclasses import replace

import numpy as np
import pytest
import shapely
import trimesh
from motions import ELL

import fem_flow as ff
from fem_flow.embedding.elasticity.constraints import UNCONSTRAINED
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.elasticity.tension import BoundaryFacets, Tension
from fem_flow.embedding.plane.tree_layout import TreeLayout
from fem_flow.embedding.solid.bending import Bending
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import LEAST_VOLUME, safe_share


def deformed(dim, scale=1.0):
    if dim == 2:
        rest = ff.Domain(ELL).inner_mesh(60)
    else:
        ball = trimesh.creation.icosphere(1, radius=0.62)
        rest = Mesh.from_cells([*ball.vertices, (0, 0, 0)], np.pad(ball.faces, ((0, 0), (1, 0)), constant_values=42))
    return rest, scale * (rest.points + 0.1 * np.sin(3 * rest.points[:, ::-1] + 1))


def under_bending(frozen):
    def added(energy):
        bending = Bending.of(energy.rest).at(energy.rest.points, 10.0, frozen)
        return replace(energy, pattern=bending.pattern, tension=bending)

    return added


def under_tension(**terms):
    return lambda energy: replace(energy, tension=Tension(BoundaryFacets(energy.rest, energy.pattern), **terms))


@pytest.mark.parametrize(
    ("dim", "added"),
    [
        (2, replace),
        (3, replace),
        (3, under_tension(area=2)),
        (3, under_tension(tilt=1, power=4)),
        (3, under_tension(radial=50)),
        (3, under_bending(frozen=False)),
        (3, under_bending(frozen=True)),
    ],
)
def test_the_gradient_matches_differences_and_the_hessian_is_positive(dim, added):
    rest, points = deformed(dim)
    if dim == 3:
        points[0] *= 0.7  # a dent, so that some edges are concave
    energy = added(replace(Elasticity.of(rest).stiffened(3, 5), bias=0.1))
    gradient, blocks = energy.derivatives(Strain.of(rest, points))
    way = np.random.default_rng(0).normal(size=points.shape)
    ahead, behind = (energy.value(Strain.of(rest, points + step * way)) for step in (1e-6, -1e-6))
    assert np.vdot(gradient, way) == pytest.approx((ahead - behind) / 2e-6, rel=1e-5)
    hessian = Newton(rest, energy.pattern, UNCONSTRAINED).matrix(blocks).toarray()
    np.testing.assert_allclose(hessian, hessian.T, atol=1e-10 * abs(hessian).max())
    assert np.linalg.eigvalsh(hessian).min() > -1e-10 * abs(hessian).max()


@pytest.mark.parametrize("dim", [2, 3])
def test_the_hessian_is_exact_at_rest(dim):
    rest = deformed(dim)[0]
    energy, way = Elasticity.of(rest).stiffened(2, 3), np.random.default_rng(0).normal(size=rest.points.shape)
    hessian = Newton(rest, energy.pattern, UNCONSTRAINED).matrix(energy.derivatives(Strain.of(rest, rest.points))[1])
    values = [energy.value(Strain.of(rest, rest.points + step * way)) for step in (-1e-5, 0, 1e-5)]
    assert way.ravel() @ hessian @ way.ravel() == pytest.approx(np.diff(values, 2)[0] / 1e-10, rel=1e-4)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_safe_step_keeps_cells_open_all_the_way(dim):
    rest = deformed(dim)[0]
    step = np.random.default_rng(0).normal(size=rest.points.shape)
    share = safe_share(rest, step)
    least = min((rest.moved(rest.points + s * step).volumes / rest.volumes).min() for s in np.linspace(0, share, 200))
    assert LEAST_VOLUME <= least < 2 * LEAST_VOLUME


@pytest.mark.parametrize("name", ["spiral", "notched_block"])
def test_the_path_goes_from_a_sphere_to_the_target_at_one_volume(name):
    domain = ff.read_domain(f"meshes/{name}.geo")
    path = ff.DomainPath.from_target(domain, cells=600)
    first, last = path.meshes[0], path.meshes[-1]
    assert (path.times[0], path.times[-1]) == (0, 1)
    assert np.diff(path.times).min() > 0
    assert all(mesh.volumes.min() > 0 for mesh in path.meshes)
    np.testing.assert_allclose([mesh.volume for mesh in path.meshes], domain.volume, rtol=1e-12)
    radii = np.linalg.norm(first.points[first.topology.boundary_vertices] - domain.inner_frame.origin, axis=1)
    np.testing.assert_allclose(radii, radii[0], rtol=1e-12)
    assert domain.contains(last.points).all()


def test_the_tree_layout_has_exact_areas_and_a_path_without_folds():
    tree = TreeLayout(ff.Domain(shapely.Polygon(ELL) - shapely.box(-0.7, -0.7, -0.3, 0.5)).inner_simplices)
    np.testing.assert_allclose(tree.layout.volumes, tree.mesh.volumes, rtol=1e-12)
    assert np.linalg.det(tree.layout.points[tree.mesh.topology.boundary]).min() > 0
    frames = [tree.mesh.moved(points) for points in tree.frames()]
    assert min(frame.volumes.min() for frame in frames) > 0
    np.testing.assert_allclose(*(np.linalg.norm(mesh.spans, axis=2) for mesh in (frames[-1], tree.mesh)), rtol=1e-10)
