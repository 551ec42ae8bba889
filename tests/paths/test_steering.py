from pathlib import Path

import numpy as np
import pytest
import shapely
import skfem
from hypothesis import given, settings
from hypothesis import strategies as st
from motions import ELL, circle

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.matrices import spectral_norms
from fem_flow.flow.transport import Transport
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.steering.cost import Cost, Material

ARC = shapely.LineString(circle(24)[:19]).buffer(0.25, quad_segs=3)


def stretch(g, share=0.99):
    return np.quantile(spectral_norms(g.jacobian(ff.sample(g.reference, 4000, rng=0))), share)


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.sampled_from([2, 3]), st.integers(0, 1000))
def test_the_gradient_is_that_of_the_cost_along_the_sphere(dim, seed):
    grid, rng = skfem.MeshTri.init_circle(2) if dim == 2 else skfem.MeshTet.init_ball(1), np.random.default_rng(seed)
    ball = Mesh.from_cells(grid.p.T, grid.t.T)
    times = np.array([0, 0.3, 0.7, 1])
    positions = ball.points + 0.2 * times[:, None, None] * np.sin(ball.points @ rng.normal(size=(4, dim, dim)))
    cost, step = Cost(Material(ball.moved(positions[-1])), times, 0.7), 1e-6 * rng.normal(size=positions.shape)
    step[-1] = 0
    ahead, behind = (cost(cost.moved(positions, way * step))[0] for way in (1, -1))
    assert (ahead - behind) / 2 == pytest.approx(np.vdot(cost(positions)[1], step), rel=1e-5)


def test_steering_brings_the_flow_near_the_best_map():
    domain = ff.Domain(ARC)
    steered, plain = (ff.potential_map(ff.DomainPath.from_target(domain, 600, steer=steer)) for steer in (True, False))
    assert steered.route.endswith(", steered")
    assert plain.route.endswith("not steered")
    assert stretch(steered) < min(1.5 * ff.elastic_map(domain, 600).lipschitz, stretch(plain) / 2)
    np.testing.assert_allclose([mesh.volume for mesh in steered.path.meshes], domain.volume, rtol=1e-12)


def test_an_ellipse_is_stretched_little_more_than_by_its_own_linear_map():
    g = ff.potential_map(ff.Domain(circle(128) * [2, 0.5]), 500)
    assert stretch(g, 0.5) < 1.05 * 2
    assert stretch(g, 0.99) < 1.2 * 2


def test_a_path_that_winds_gets_more_slabs_and_keeps_a_low_stretch():
    g = ff.potential_map(ff.read_domain(Path(__file__).parents[2] / "meshes" / "spiral.geo"))
    assert len(g.path.times) == 49
    assert stretch(g) < 12


def test_the_flow_has_no_circulation():
    g, loop = ff.potential_map(ff.Domain(ELL), 600), 0.4 * circle(400)
    for t in g.path.times[:-1:3]:
        before, after = g(loop, t + 0.01), g(loop, t + 0.05)
        tangents, motion = np.roll(before + after, -1, 0) - np.roll(before + after, 1, 0), after - before
        assert abs(np.vdot(motion, tangents)) < 0.01 * np.linalg.norm(motion - motion.mean(0)) * np.linalg.norm(
            tangents
        )


def test_the_image_of_a_chord_is_smooth_at_order_two_and_ragged_at_order_one():
    path, chord, excess = (
        ff.DomainPath.from_target(ff.Domain(ARC), 600),
        np.linspace([-0.6, -0.3], [0.5, 0.5], 4001),
        [],
    )
    for order in (1, 2):
        image = ff.potential_map(path, order=order)(chord)
        fine, coarse = (np.linalg.norm(np.diff(image[::skip], axis=0), axis=1).sum() for skip in (1, 20))
        excess.append(fine / coarse - 1)
    assert excess[1] < 1e-3 < excess[0] / 5


def test_a_map_that_fails_its_own_test_is_an_error(monkeypatch):
    def leaky(self, topology, masses, fluxes, build=Transport.__init__):
        build(self, topology, masses, [1.01 * flux for flux in fluxes])

    monkeypatch.setattr(Transport, "__init__", leaky)
    with pytest.raises(ConvergenceError, match="fails its own test"):
        ff.potential_map(ff.Domain(ELL), 100)
