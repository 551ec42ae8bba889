import pickle
from math import factorial, pi

import numpy as np
import pytest
from scipy.stats import qmc

import fem_flow as ff


def cube(dim, lower=0.0, upper=1.0):
    return ff.Polytope(np.r_[np.eye(dim), -np.eye(dim)], np.r_[np.full(dim, upper), np.full(dim, -lower)])


@pytest.mark.parametrize("dim", [1, 2, 3, 4, 7])
def test_the_cube_goes_to_the_ball_with_a_constant_jacobian(dim):
    ball = ff.Ball(np.arange(dim), 1.5)
    u = np.random.default_rng(0).uniform(0.05, 0.95, (50, dim))
    columns = [ball.from_unit_cube(u + step) - ball.from_unit_cube(u - step) for step in 1e-6 * np.eye(dim)]
    assert abs(np.linalg.det(np.stack(columns, 2) / 2e-6)) == pytest.approx(ball.volume, rel=1e-6)
    points = ball.from_unit_cube(qmc.Sobol(dim, seed=0).random(4096))
    assert ball.contains(points).all()
    assert np.cov(points.T) == pytest.approx(np.squeeze(np.eye(dim)) * 1.5**2 / (dim + 2), abs=0.01)


def test_volumes_match_closed_forms():
    assert ff.Ball([0, 0, 0], 2).volume == pytest.approx(32 * pi / 3)
    assert ff.Ball.of_volume(20, 7.0).volume == pytest.approx(7.0)
    assert ff.Box([0, 1], [2, 4]).inner_frame.scale == pytest.approx(6**0.5)
    for dim in (1, 2, 4):
        simplex = ff.Polytope(np.r_[-np.eye(dim), np.ones((1, dim))], np.eye(dim + 1)[-1])
        assert simplex.volume == pytest.approx(1 / factorial(dim))
        assert simplex.diameter == pytest.approx(min(dim, 2) ** 0.5)
        assert simplex.bounds == pytest.approx(np.array([np.zeros(dim), np.ones(dim)]))


@pytest.mark.parametrize(("lower", "side"), [(0, 1), (0, 1e-9), (6.3e6, 0.01), (-1e12, 3e12)])
def test_the_boundary_is_inside_at_any_scale_and_offset(lower, side):
    upper, middle = lower + side, lower + side / 2
    points = [[upper, middle], [upper + 1e-4 * side, middle], [np.nan, middle], [np.inf, middle]]
    for body in (ff.Ball([middle] * 2, side / 2), ff.Box([lower] * 2, [upper] * 2), cube(2, lower, upper)):
        assert pickle.loads(pickle.dumps(body)).contains(points).tolist() == [True, False, False, False]
        assert body.center == pytest.approx([middle] * 2, rel=0, abs=1e-6 * side)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ff.Ball([0, 0], 0), "positive"),
        (lambda: ff.Ball([0, np.nan], 1), "finite"),
        (lambda: ff.Ball(0, 1), "list of numbers"),
        (lambda: ff.Box([0, 0], [1, 0]), "axis 1"),
        (lambda: ff.Box([0, 0], [1]), "agree"),
        (lambda: ff.Torus(0), "whole number"),
        (lambda: ff.Torus(2).from_unit_cube([[0.5, 1.5]]), "unit cube"),
        (lambda: cube(2, 1, 0), "empty"),
        (lambda: cube(2, 1, 1), "no interior"),
        (lambda: cube(2, 0, 0), "no interior"),
        (lambda: ff.Polytope(np.eye(2), [1, 1]), "unbounded"),
        (lambda: ff.Polytope([[1, 0], [-1, 0]], [1, 1]), "unbounded"),
        (lambda: ff.Polytope([[1, 0], [-1, 0], [0, 1]], [1, 1, 1]), "unbounded"),
        (lambda: ff.Polytope(np.eye(2), [1]), "rows"),
        (lambda: cube(50).volume, "up to 8 dimensions"),
    ],
)
def test_bad_bodies_are_refused_by_name(build, message):
    with pytest.raises(ff.FemFlowError, match=message):
        build()
