import numpy as np
import pytest
import shapely
from scipy import stats

import fem_flow as ff
from fem_flow.core.errors import InputError
from fem_flow.points import rejection
from fem_flow.points.blue import sampler
from fem_flow.points.image_density import ImageDensity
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


@pytest.mark.parametrize("method", METHODS)
def test_every_lone_pixel_gets_its_share(method):
    """Forty pixels of half a million hold half of the mass, in a shape that does not fill the image."""
    domain, image = ff.Domain([(0, 0), (800, 0), (0, 600)]), np.ones((600, 800))
    x, y = np.random.default_rng(0).choice(290, (2, 40), replace=False)
    image[599 - y, x], image[0, -1] = 6000, 1e12
    pixels = ff.sample(domain, 1600, method, image, rng=0).astype(int)
    counts = (pixels[:, None] == np.column_stack([x, y])).all(axis=2).sum(axis=0)
    assert counts.sum() == pytest.approx(800, abs=80 if method == "uniform" else 30)
    assert counts == pytest.approx(20, abs=19 if method == "uniform" else 5)


@pytest.mark.parametrize("method", METHODS)
def test_masked_values_count_as_zero(method):
    image = np.ma.masked_invalid([[1, np.nan], [1, np.nan]])
    for density in (image, np.ma.masked_equal([[1, 255]], 255), lambda p: np.ma.masked_greater(p[:, 0], 0.5)):
        assert ff.sample(SQUARE, 300, method, density, rng=0)[:, 0].max() <= 0.5


@pytest.mark.parametrize("method", METHODS)
def test_an_image_with_bounds_of_its_own_is_zero_beyond_them(method):
    image = ImageDensity([[1, 3]], np.array([[0.5, -5], [0.9, 0.5]]))
    points = ff.sample(ff.Domain(shapely.box(0, 0, 1, 1)), 2000, method, image, rng=0)
    assert shapely.intersects_xy(shapely.box(0.4999, 0, 0.9001, 0.5001), *points.T).all()
    assert np.mean(points[:, 0] > 0.7) == pytest.approx(0.75, abs=0.04)


def test_an_image_that_is_blank_over_the_body_is_refused():
    with pytest.raises(InputError, match="zero wherever"):
        ff.sample(ff.Domain([(0, 0), (1, 0), (0, 1)]), 10, density=np.pad([[1]], [(0, 3), (3, 0)]))


@pytest.mark.parametrize("method", METHODS)
def test_an_image_on_the_globe_weighs_ground_area(method):
    domain = ff.Domain(shapely.box(0, 0, 10, 80), geographic=True)
    north = ff.sample(domain, 4000, method, [[3], [1]], rng=0)[:, 1] > 40
    assert north.mean() == pytest.approx(3 * 0.349 / (3 * 0.349 + 0.651), abs=0.03 if method == "uniform" else 0.003)


@pytest.mark.parametrize("method", ["sobol", "halton"])
def test_a_bound_keeps_a_narrow_peak_from_being_missed(method):
    def ridge(points):
        return 1 + 1e4 * (abs(points[:, 0] - 0.3141) < 5e-5)

    points = ff.sample(SQUARE, 200, method, ridge, rng=0, density_bound=1e4 + 1)
    assert np.mean(ridge(points) > 1) == pytest.approx(0.5, abs=0.12)


def test_blue_noise_refuses_a_bounded_peak_that_it_missed(monkeypatch):
    def summit(points):
        return 1 + 2500 * (abs(points - [0.3141, 0.2718]).max(axis=1) < 0.01)

    assert np.mean(summit(ff.sample(SQUARE, 400, "blue-noise", summit, 0, density_bound=2501)) > 1) > 0.45
    monkeypatch.setattr(sampler, "shaped", lambda _, free, *__: np.random.default_rng(0).random((free, 2)) - 0.5)
    with pytest.raises(InputError, match="too narrow"):
        ff.sample(SQUARE, 400, "blue-noise", summit, 0, density_bound=2501)


def test_a_density_on_a_density_map_multiplies_it():
    tilt = ff.density_map(ff.Domain(shapely.box(0, 0, 1, 1)), lambda p: p[:, 0])
    x = ff.sample(tilt, 4096, "sobol", lambda p: 1 - p[:, 0], rng=0)[:, 0]
    assert stats.kstest(x, stats.beta(2, 2).cdf).statistic < 0.015
