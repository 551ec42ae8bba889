import numpy as np
import pytest
import shapely
import trimesh
from scipy import stats
from scipy.spatial import cKDTree

import fem_flow as ff
from fem_flow import sample_boundary

METHODS = ["uniform", "sobol", "halton", "blue-noise"]
FRAME = shapely.box(0, 0, 3, 2) - shapely.box(1, 0.5, 2, 1.5)


@pytest.fixture(scope="module")
def hollow_cube():
    cavity = trimesh.creation.box([1, 1, 1])
    cavity.invert()
    return ff.Domain(trimesh.creation.box([2, 2, 2]) + cavity)


def nearest(points):
    return cKDTree(points).query(points, 2)[0][:, 1]


def hexagonal(area, n):
    return np.sqrt(2 * area / (np.sqrt(3) * n))


@pytest.mark.parametrize("method", METHODS)
def test_points_and_normals_obey_the_divergence_theorem(hollow_cube, method):
    """∮ x ⊗ normal is the volume times the identity, to which a hole or a cavity adds with the opposite sign."""
    for domain, size in ((ff.Domain(FRAME), 14), (hollow_cube, 30)):
        points, normals = sample_boundary(domain, 8001, method, rng=0)
        assert points.shape == normals.shape == (8001, domain.dim)
        assert np.linalg.norm(normals, axis=1) == pytest.approx(1)
        moment = size * (points - domain.bounds.mean(axis=0)).T @ normals / 8001 / domain.volume
        assert moment == pytest.approx(np.eye(domain.dim), abs=0.01 if method in ("sobol", "halton") else 0.1)
        assert domain.contains(points).all()
        assert domain.contains(points - 1e-7 * normals).all()
        assert not domain.contains(points + 1e-7 * normals).any()


def test_uniform_points_fill_each_triangle_evenly(hollow_cube):
    points, normals = sample_boundary(hollow_cube, 60_000, rng=0)
    top = points[(normals[:, 2] > 0.5) & (points[:, 2] > 0.9)]
    assert stats.binomtest(len(top), 60_000, 4 / 30).pvalue > 1e-4
    assert stats.chisquare(np.histogram2d(*top[:, :2].T, 8, [[-1, 1]] * 2)[0], axis=None).pvalue > 1e-4


@pytest.mark.parametrize("method", ["sobol", "halton"])
def test_a_longer_sample_begins_with_the_shorter(hollow_cube, method):
    short, long = (np.hstack(sample_boundary(hollow_cube, n, method, rng=1)) for n in (37, 500))
    assert np.array_equal(long[:37], short)


@pytest.mark.parametrize("n", [200, 3000])
def test_blue_noise_on_a_surface_nears_the_hexagonal_spacing(hollow_cube, n):
    torus = trimesh.creation.torus(1, 0.4, major_sections=96, minor_sections=48)
    for domain, area in ((hollow_cube, 30), (ff.Domain(torus), torus.area)):
        points, _ = sample_boundary(domain, n, "blue-noise", rng=n)
        assert nearest(points).min() > 0.76 * hexagonal(area, n)
        assert cKDTree(points).query(sample_boundary(domain, 5000, rng=0)[0])[0].max() < 1.1 * hexagonal(area, n)


def test_blue_noise_on_a_circle_is_a_regular_polygon():
    points, _ = sample_boundary(ff.Domain(shapely.Point(0, 0).buffer(1, 256)), 50, "blue-noise", rng=0)
    assert np.diff(np.sort(np.arctan2(*points.T))) == pytest.approx(2 * np.pi / 50, rel=0.01)


@pytest.mark.parametrize("seed", range(6))
def test_points_keep_apart_across_spikes_at_any_scale_and_offset(seed):
    rng = np.random.default_rng(seed)
    angles, scale = np.linspace(0, 2 * np.pi, 30, endpoint=False), 10 ** rng.uniform(-6, 6)
    ring = rng.uniform(0.2, 1, (30, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    polygon = shapely.Polygon(scale * (ring + rng.normal(0, 1e4, 2)))
    points, _ = sample_boundary(ff.Domain(polygon), 300, "blue-noise", rng=seed)
    assert nearest(points).min() > 0.7 * polygon.length / 300
    assert ff.Domain(polygon).contains(points).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [0, 1, 2, 5])
def test_small_counts(hollow_cube, method, n):
    for domain in (ff.Domain(FRAME), hollow_cube):
        points, normals = sample_boundary(domain, n, method, rng=0)
        assert np.unique(points, axis=0).shape == normals.shape == (n, domain.dim)


def test_corners_come_first_with_their_bisectors():
    points, normals = sample_boundary(ff.Domain(FRAME), 140, "blue-noise", rng=0, corner_angle=30)
    assert set(map(tuple, points[:8].round(12))) == set(map(tuple, shapely.get_coordinates(FRAME)))
    outward = np.sign(points[:8] - [1.5, 1]) * np.where(abs(points[:8, :1] - 1.5) > 1, 1, -1)
    assert normals[:8] == pytest.approx(outward / np.sqrt(2))
    assert nearest(points) == pytest.approx(0.1, rel=0.02)


def test_creases_get_rows_of_points(hollow_cube):
    points, normals = sample_boundary(hollow_cube, 2000, "blue-noise", rng=0, corner_angle=30)
    depths = abs(points).max(axis=1, keepdims=True)
    on_faces = np.isclose(abs(points), depths, rtol=0, atol=1e-12)
    assert np.array_equal(np.flatnonzero(on_faces.all(axis=1)), np.arange(16))
    assert (on_faces.sum(axis=1) == 2).sum() == pytest.approx(36 / hexagonal(30, 2000) - 24, rel=0.15)
    means = on_faces * np.sign(points) * np.where(depths > 0.9, 1, -1)
    assert normals == pytest.approx(means / np.linalg.norm(means, axis=1, keepdims=True))
    assert nearest(points).min() > 0.76 * hexagonal(30, 2000)


def test_a_cone_keeps_its_tip_and_no_corner_on_its_rim():
    cone = ff.Domain(trimesh.creation.cone(1, 2, sections=48))
    points, normals = sample_boundary(cone, 300, "blue-noise", rng=0, corner_angle=30)
    assert np.hstack([points[0], normals[0]]) == pytest.approx([0, 0, 2, 0, 0, 1], abs=1e-9)
    assert sample_boundary(cone, 1, "blue-noise", corner_angle=30)[0][0] == pytest.approx(points[0])


def test_two_calls_give_a_node_set(hollow_cube):
    for domain, rim, inside, step in ((ff.Domain(FRAME), 140, 450, 0.1), (hollow_cube, 860, 800, 0.2)):
        fixed, _ = sample_boundary(domain, rim, "blue-noise", rng=0, corner_angle=30)
        nodes = ff.sample(domain, rim + inside, "blue-noise", rng=0, fixed=fixed)
        assert nearest(nodes).min() > 0.6 * step


@pytest.mark.parametrize("method", ["sobol", "blue-noise"])
def test_longitude_and_latitude_go_by_ground_length(method):
    import pyproj

    ring = np.array([(0, 0), (40, 70), (0, 70)])
    domain = ff.Domain(ring, geographic=True)
    points, normals = sample_boundary(domain, 2000, method, rng=0)
    geod, lines = pyproj.Geod(ellps="WGS84"), np.linspace(ring, np.roll(ring, -1, axis=0), 2000, axis=1)
    lengths = np.array([geod.line_length(*line.T) for line in lines])
    assert np.isclose(points[:, 1], 70).mean() == pytest.approx(lengths[1] / lengths.sum(), abs=0.002)
    assert domain.contains(points).all()
    slanted = (points[:, 0] > 1e-6) & (points[:, 1] < 69.99)
    heading = np.radians(geod.inv(*points[slanted].T, *(points[slanted] + [4e-6, 7e-6]).T)[0])
    assert normals[slanted] == pytest.approx(np.column_stack([np.cos(heading), -np.sin(heading)]), abs=1e-3)


def test_a_polar_cap_has_no_boundary_along_the_antimeridian():
    cap = ff.Domain(shapely.box(-180, 60, 180, 90).segmentize(90), geographic=True)
    points, normals = sample_boundary(cap, 500, rng=0)
    assert points[:, 1] == pytest.approx(60)
    assert normals == pytest.approx(np.tile([0, -1], (500, 1)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"domain": FRAME}, "Domain"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**7}, "limit"),
        ({"method": "poisson"}, "'blue-noise'"),
        ({"method": "sobol", "corner_angle": 30}, "can keep corners"),
        ({"corner_angle": 180}, "degrees"),
        ({"n": 7, "corner_angle": 30}, "8 corners"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        sample_boundary(**{"domain": ff.Domain(FRAME), "n": 10, "method": "blue-noise"} | arguments)
