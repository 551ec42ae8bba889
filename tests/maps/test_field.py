import pickle

import numpy as np
import pytest
from motions import ELL, turned
from scipy.linalg import expm

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError, InputError, OutsideError
from fem_flow.flow.runge_kutta import flow
from fem_flow.geometry.probes import probe_points


def shear(t, p):
    return np.column_stack([np.sin(3 * p[:, 1]), np.zeros((len(p), p.shape[1] - 1))])


def vortex(t, p):
    return 2 * t * (p**2).sum(axis=1, keepdims=True) * p[:, ::-1] * [-1, 1]


def cube(dim):
    return ff.Box(-np.ones(dim), np.ones(dim))


def test_the_integrator_has_order_four():
    x = probe_points(ff.Ball([0, 0], 1), 50)
    coarse, fine = (abs(flow(vortex, np.linspace(0, 1, n + 1), x) - turned(x, (x**2).sum(1))).max() for n in (16, 32))
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.2)


@pytest.mark.parametrize("dim", [2, 3, 12])
def test_a_linear_field_gives_its_exponential(dim):
    matrix = np.random.default_rng(dim).normal(size=(dim, dim)) / dim
    matrix -= np.eye(dim) * matrix.trace() / dim
    g = ff.field_map(lambda t, p: p @ matrix.T, ff.Ball(np.ones(dim), 2))
    x = probe_points(g.reference, 50)
    np.testing.assert_allclose(g(x, t=0.37), x @ expm(0.37 * matrix).T, atol=1e-7)
    np.testing.assert_allclose(g.jacobian(x) - expm(matrix), 0, atol=1e-7)
    np.testing.assert_allclose(g.inverse(g(x)), x, atol=1e-7)
    centre, reach = expm(matrix).sum(axis=1), 2 * np.linalg.norm(expm(matrix), axis=1)
    np.testing.assert_allclose(g.domain.bounds, [centre - 1.2 * reach, centre + 1.2 * reach], atol=1e-6)


@pytest.mark.parametrize(
    "reference", [ff.Ball([0, 0], 1), cube(2), ff.Polytope([[-1, 0], [0, -1], [1, 1]], [0, 0, 1]), ff.Domain(ELL)]
)
def test_the_image_of_each_kind_of_body_holds_just_the_right_points(reference):
    g = ff.field_map(vortex, reference, tolerance=1e-6)
    y = np.random.default_rng(0).uniform(-1.5, 1.5, (2000, 2))
    inside = reference.contains(turned(y, -(y**2).sum(axis=1)))
    np.testing.assert_array_equal(g.domain.contains(y), inside)
    assert ff.Box(*g.domain.bounds).contains(y[inside]).all()
    assert g.domain.contains(g([[1, 0], [0, 1]])).all()
    assert g.domain.volume == reference.volume


def test_a_field_that_switches_or_hides_between_coarse_steps_is_followed():
    x = probe_points(cube(2), 20)
    half = x + shear(0, x) / 2
    g = ff.field_map(lambda t, p: shear(t, p) if t < 0.5 else shear(t, p[:, ::-1])[:, ::-1], cube(2))
    np.testing.assert_allclose(g(x), half + shear(0, half[:, ::-1])[:, ::-1] / 2, atol=1e-12)
    assert g.steps == 2
    g = ff.field_map(lambda t, p: np.sin(8 * np.pi * t) ** 2 * shear(t, p), cube(2))
    np.testing.assert_allclose(g(x), half, atol=1e-7)


def test_the_regularity_of_a_shear_and_its_certificate():
    g = pickle.loads(pickle.dumps(ff.field_map(shear, cube(4), gradient_bound=3)))
    report = g.regularity
    np.testing.assert_allclose(report.det_range, 1, atol=1e-9)
    np.testing.assert_allclose([report.stretch, report.inverse_stretch], (3 + 13**0.5) / 2, rtol=1e-4)
    np.testing.assert_allclose([report.gronwall, report.paper_bound, g.lipschitz], np.exp(3), rtol=1e-4)
    assert ff.certify(g).lipschitz == g.lipschitz


def test_a_ball_walk_in_the_image_is_uniform():
    g = ff.field_map(shear, cube(3))
    sources = g.inverse(
        ff.ball_walk(g.domain, 100, chains=128, radius=0.8, thin=4, warmup=100, rng=0).draws.reshape(-1, 3)
    )
    np.testing.assert_allclose([sources.mean(axis=0), sources.var(axis=0) - 1 / 3], 0, atol=0.04)


@pytest.mark.parametrize(
    ("field", "options", "error", "message"),
    [
        (lambda t, p: p, {}, InputError, "∇·v = 2 at t = 0 "),
        (lambda t, p: shear(t, p) + 1e-5 * t * p, {}, InputError, "not divergence-free"),
        (lambda t, p: [3, 0] + np.maximum(p - 2, 0) ** 4 / 100, {}, InputError, "not divergence-free"),
        (lambda t, p: p[:, 0], {}, InputError, "shape"),
        (lambda t, p: 1e4 * p * [1, -1], {}, ConvergenceError, "NaN or infinite"),
        (shear, {"gradient_bound": 2}, InputError, "reaches 3|reaches 2.99"),
        (shear, {"tolerance": 0}, InputError, "tolerance"),
        (shear, {"reference": ff.Torus(2)}, InputError, "Ball, Box"),
    ],
)
def test_a_bad_field_is_refused(field, options, error, message):
    with pytest.raises(error, match=message):
        ff.field_map(field, **{"reference": cube(2)} | options)


def test_outside_points_and_saving_are_refused(tmp_path):
    g = ff.field_map(shear, cube(2))
    for method in (g, g.jacobian, g.inverse):
        with pytest.raises(OutsideError, match="row 1"):
            method([[0, 0], [0, 2]])
    with pytest.raises(InputError, match="Python function"):
        g.save(tmp_path / "g.npz")
    assert not list(tmp_path.iterdir())
