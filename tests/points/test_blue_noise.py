import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree

import fem_flow as ff
from fem_flow.core.errors import InputError, LimitError, OutsideError
from fem_flow.points.spacing import bond_order, least_spacing
from fem_flow.points.spectrum import spectrum

SQUARE = ff.Box([0, 0], [1, 1])
WASHER = shapely.box(0, 0, 2, 1) - shapely.Point(0.6, 0.5).buffer(0.3)


def blue(body, n, **options):
    points = ff.sample(body, n, "blue-noise", **{"rng": 0} | options)
    assert points.shape == (n, body.dim)
    assert body.contains(points).all()
    return points


def nearest(points):
    return cKDTree(points).query(points, 2)[0][:, 1]


@pytest.mark.parametrize("dim", [2, 3])
def test_the_torus_is_well_spaced_with_no_low_frequencies_and_no_crystal(dim):
    points = blue(ff.Torus(dim), 4001)
    measured = spectrum(points)
    assert least_spacing(points) > 0.74
    assert measured.low_power < 1e-12
    assert measured.effective_nyquist > 0.89
    assert measured.peak < 50
    assert bond_order(points) < {2: 0.55, 3: 0.45}[dim]


@pytest.mark.parametrize("body", [ff.Torus(2), ff.Torus(3), SQUARE, ff.Ball([5, 5, 5], 1e-3)])
@pytest.mark.parametrize("n", [0, 1, 2, 7, 151])
def test_small_counts(body, n):
    points = blue(body, n)
    assert n < 2 or least_spacing(points, body) > 0.6


def test_points_are_even_up_to_a_wall():
    domain = ff.Domain(WASHER)
    points = blue(domain, 3000)
    depths = shapely.distance(WASHER.boundary, shapely.points(points)) / np.sqrt(WASHER.area / 3000)
    band = WASHER.area - WASHER.buffer(-2 * np.sqrt(WASHER.area / 3000)).area
    assert np.mean(depths < 2) == pytest.approx(band / WASHER.area, rel=0.05)
    assert depths.min() > 0.1
    assert least_spacing(points, domain) > 0.75
    assert spectrum(points, domain).low_power < 2e-3


def test_a_solid_is_even_up_to_its_wall():
    ball = ff.Ball([0, 0, 0], 1)
    points = blue(ball, 3000)
    core = 1 - 2 * (ball.volume / 3000) ** (1 / 3)
    assert np.mean(np.linalg.norm(points, axis=1) > core) == pytest.approx(1 - core**3, rel=0.05)
    assert least_spacing(points, ball) > 0.72


def test_islands_far_apart_get_their_shares():
    islands = [shapely.box(40 * k, 0, 40 * k + side, side) for k, side in enumerate([3, 1, 0.5, 0.25])]
    points = blue(ff.Domain(shapely.MultiPolygon(islands)), 1650)
    assert [shapely.intersects_xy(island, *points.T).sum() for island in islands] == pytest.approx(
        [1440, 160, 40, 10], abs=3
    )


def test_a_strip_narrower_than_the_spacing_gets_an_even_row():
    gaps = np.diff(np.sort(blue(ff.Domain(shapely.box(0, 0, 100, 0.05)), 100)[:, 0]))
    assert gaps == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("seed", range(12))
def test_spiky_polygons_at_any_scale_and_offset(seed):
    rng = np.random.default_rng(seed)
    angles, scale = np.linspace(0, 2 * np.pi, 30, endpoint=False), 10 ** rng.uniform(-6, 6)
    ring = rng.uniform(0.05, 1, (30, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    domain = ff.Domain(scale * (ring + rng.normal(0, 1e4, 2)))
    assert least_spacing(blue(domain, int(rng.integers(50, 800))), domain) > 0.7


def test_both_sides_of_a_sharp_edge_have_their_own_spacing():
    points = blue(SQUARE, 3400, density=[[16, 1]])
    dense = points[:, 0] < 0.5
    assert dense.sum() == pytest.approx(3200, abs=8)
    assert nearest(points[dense]).min() > 0.7 * np.sqrt(0.5 / 3200)
    assert nearest(points[points[:, 0] > 0.53]).min() > 0.7 * np.sqrt(0.5 / 200)


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_tail_gets_no_more_than_its_share(seed):
    points = blue(SQUARE, 2000, density=lambda p: np.exp(-((p - 0.5) ** 2).sum(axis=1) / 0.02), rng=seed)
    shares = np.sort(-np.expm1(-((points - 0.5) ** 2).sum(axis=1) / 0.02))
    assert abs(shares - np.linspace(0, 1, 2000)).max() < 0.01
    assert np.sum(np.linalg.norm(points - 0.5, axis=1) > 0.45) <= 1  # the tail there holds a tenth of a point


def test_a_density_on_the_torus_is_even_across_the_seam():
    points = blue(ff.Torus(2), 1500, density=lambda p: 2 + np.cos(2 * np.pi * p[:, 0]))
    assert least_spacing(points) > 0.75 * np.sqrt(2 / 3)
    assert np.cos(2 * np.pi * points[:, 0]).mean() == pytest.approx(0.25, abs=0.003)


@pytest.mark.parametrize("per_side", [1, 25, 100])
def test_fixed_points_come_first_and_the_rest_keep_their_distance(per_side):
    fixed = np.array(shapely.box(0, 0, 1, 1).exterior.segmentize(1.0001 / per_side).coords[:-1])
    points = blue(SQUARE, 600 + len(fixed), fixed=fixed)
    assert np.array_equal(points[: len(fixed)], fixed)
    assert nearest(points)[len(fixed) :].min() > 0.7 / np.sqrt(650)
    probes = np.random.default_rng(0).random((5000, 2))
    assert cKDTree(points).query(probes)[0].max() < 1 / np.sqrt(600)


@pytest.mark.parametrize(("body", "n"), [(ff.Torus(2), 50_000), (SQUARE, 17_000)])
def test_any_thread_count_gives_the_same_points(body, n, monkeypatch):
    monkeypatch.setenv("FEM_FLOW_THREADS", "1")
    alone = blue(body, n)
    monkeypatch.setenv("FEM_FLOW_THREADS", "3")
    assert np.array_equal(blue(body, n), alone)


def test_bad_requests_are_named():
    with pytest.raises(InputError, match="2 or 3 dimensions"):
        blue(ff.Torus(4), 10)
    with pytest.raises(LimitError, match="20,000,000"):
        blue(SQUARE, 30_000_000)
    with pytest.raises(OutsideError, match="row 1"):
        blue(SQUARE, 10, fixed=[[0, 0], [2, 2]])
    with pytest.raises(InputError, match="count towards n"):
        blue(SQUARE, 1, fixed=[[0, 0], [1, 1]])


def test_ragged_fixed_points_are_refused():
    with pytest.raises(ff.InputError, match="shape"):
        ff.sample(ff.Box([0, 0], [1, 1]), 10, "blue-noise", fixed=[(0, 0), (1,)])
