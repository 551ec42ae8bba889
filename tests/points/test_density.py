import numpy as np
import pytest
import shapely
from scipy import stats

import fem_flow as ff
from fem_flow.core.errors import InputError
from fem_flow.points import rejection
from fem_flow.points.sample import sample_chunks

SQUARE = ff.Box([0, 0], [1, 1])
METHODS = ["uniform", "sobol", "halton", "blue-noise"]


def ramp(points):
    return np.maximum(points[:, 0] - 0.5, 0)


def spike(points):
    """Half of the mass lies on a thousandth of the square."""
    return 1 + 1000 * (points[:, 0] < 1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_density_that_is_zero_in_places(method):
    x = ff.sample(SQUARE, 4000, method, ramp, rng=0)[:, 0]
    assert stats.kstest(x, lambda x: (2 * np.maximum(x - 0.5, 0)) ** 2).statistic < (
        0.03 if method == "uniform" else 0.01
    )
    assert x.min() > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_parts_get_points_by_mass(method):
    boxes = [shapely.box(0, 0, 1, 1), shapely.box(2, 0, 3, 1), shapely.box(4, 0, 4.1, 0.1), shapely.box(-2, 0, -1, 1)]
    points = ff.sample(ff.Domain(shapely.MultiPolygon(boxes)), 4000, method, lambda p: p[:, 0].clip(0) ** 3, rng=0)
    masses = np.array([1, 65, 0.1 * (4.1**4 - 4**4), 0])
    shares = [shapely.contains_xy(box.buffer(1e-9), *points.T).mean() for box in boxes]
    assert shares == pytest.approx(masses / masses.sum(), abs=0.012 if method == "uniform" else 0.002)


@pytest.mark.parametrize("method", METHODS)
def test_an_image_has_its_first_row_at_the_top(method):
    points = ff.sample(ff.Box([0, 0], [4, 2]), 3000, method, [[1, 2], [3, 0]], rng=0)
    counts = np.histogram2d(*points.T, 2, [[0, 4], [0, 2]])[0]
    assert counts / 3000 == pytest.approx(np.array([[3, 1], [0, 2]]) / 6, abs=0.025)


def test_a_peak_that_the_pilot_missed_gets_its_share(monkeypatch):
    monkeypatch.setattr(rejection, "PILOT", 4)
    points = ff.sample(SQUARE, 8000, density=spike, rng=0)
    for half in np.split(points, 2):
        assert np.mean(half[:, 0] < 1e-3) == pytest.approx(0.5, abs=0.03)
    assert np.array_equal(np.concatenate(list(sample_chunks(SQUARE, 8000, density=spike, rng=0))), points)


def test_a_given_bound_is_checked():
    assert len(ff.sample(SQUARE, 100, density=spike, density_bound=1001, rng=0)) == 100
    with pytest.raises(InputError, match="above density_bound"):
        ff.sample(SQUARE, 1000, density=spike, density_bound=500, rng=0)


@pytest.mark.parametrize("method", ["uniform", "sobol"])
def test_a_density_on_a_ball_in_four_dimensions(method):
    points = ff.sample(ff.Ball(np.zeros(4), 1), 4000, method, lambda p: (p**2).sum(axis=1), rng=0)
    assert stats.kstest(np.linalg.norm(points, axis=1) ** 6, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("density", "message"),
    [
        (lambda p: p[:, 0] - 0.5, "negative"),
        (lambda p: np.where(p[:, 0] < 0.5, np.nan, 1), "NaN"),
        (lambda p: 0 * p[:, 0], "zero"),
        ([[1, -1]], "negative"),
        ([[1, np.nan]], "NaN"),
        (np.zeros((3, 3)), "zero"),
        (np.ones((3, 3, 3)), "read_image"),
        ("photo.png", "read_image"),
    ],
)
def test_bad_densities_are_named(method, density, message):
    with pytest.raises(InputError, match=message):
        ff.sample(SQUARE, 10, method, density)
