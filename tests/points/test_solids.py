import numpy as np
import pytest
import trimesh

import fem_flow as ff
from fem_flow.points.spacing import least_spacing

METHODS = ["uniform", "sobol", "halton", "blue-noise"]


@pytest.fixture(scope="module")
def hollow_cube():
    """The cube [−1, 1]³ less the cube [−½, ½]³, which no ball maps onto."""
    cavity = trimesh.creation.box([1, 1, 1])
    cavity.invert()
    return ff.Domain(trimesh.creation.box([2, 2, 2]) + cavity)


@pytest.mark.parametrize("method", METHODS)
def test_a_solid_with_a_cavity(hollow_cube, method):
    points = ff.sample(hollow_cube, 3001, method, rng=0)
    depths = abs(points).max(axis=1)
    assert points.shape == (3001, 3)
    assert 0.5 <= depths.min() <= depths.max() <= 1
    second_moment = (8 / 3 - 1 / 12) / 7
    assert np.mean(points**2) == pytest.approx(second_moment, rel=0.025 if method == "uniform" else 0.01)
    assert method != "blue-noise" or least_spacing(points, hollow_cube) > 0.72


@pytest.mark.parametrize("method", ["uniform", "blue-noise"])
def test_a_density_in_a_solid(hollow_cube, method):
    points = ff.sample(hollow_cube, 2000, method, lambda p: 1 + p[:, 2], rng=0)
    assert points[:, 2].mean() == pytest.approx((8 / 3 - 1 / 12) / 7, abs=0.035 if method == "uniform" else 0.01)
