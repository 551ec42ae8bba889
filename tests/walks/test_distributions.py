"""Every walk faces the same tests of its law, at a level that a right walk passes with any seed."""

from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import trimesh
from scipy import stats
from support.random_shapes import random_polygon

import fem_flow as ff

each_walk = pytest.mark.parametrize("walk", [ff.ball_walk, ff.hit_and_run])
LEVEL = 1e-6
ELL = shapely.box(-1, -1, 1, 1) - shapely.box(0, 0, 1, 1)


def follows(values, law):
    return stats.kstest(values.ravel(), law.cdf).pvalue > LEVEL


def fills(shape, draws):
    points, (x0, y0, x1, y1) = draws.reshape(-1, 2), shape.bounds
    xs, ys = np.linspace(x0, x1, 6), np.linspace(y0, y1, 6)
    shares = shapely.area(shapely.box(xs[:-1, None], ys[:-1], xs[1:, None], ys[1:]) & shape) / shape.area
    counts = np.histogram2d(*points.T, (xs, ys))[0]
    return (abs(counts - len(points) * shares) <= 5.5 * np.sqrt(len(points) * shares + 1)).all()


@each_walk
@pytest.mark.parametrize(
    "shape",
    [
        ELL,
        shapely.Point(441871, 6329700).buffer(5) - shapely.Point(441872, 6329700).buffer(3),
        shapely.MultiPolygon([shapely.box(0, 0, 1, 1), shapely.box(3, 1, 3.5, 1.5)]),
        (shapely.box(0, 0, 5, 5) - shapely.box(1, 1, 4, 4)) | shapely.box(2, 2, 3, 3),
    ],
    ids=["ell", "distant ring", "two parts", "island in a lake"],
)
def test_polygons_are_filled_evenly(walk, shape):
    chains = walk(ff.Domain(shape), 2000, thin=150 if walk is ff.ball_walk else 50, rng=0)
    assert shapely.intersects_xy(shape, *chains.draws.reshape(-1, 2).T).all()
    assert fills(shape, chains.draws)
    assert chains.converged


def test_these_tests_catch_a_walk_that_drops_its_rejections():
    draws = ff.ball_walk(ff.Domain(ELL), 400_000, 1, radius=0.6, rng=0).draws[0]
    biased = draws[1:][np.diff(draws, axis=0).any(axis=1)][::35]
    assert not fills(ELL, biased)
    assert not follows(biased[biased[:, 1] < 0, 0], stats.uniform(-1, 2))


@each_walk
@pytest.mark.parametrize("seed", range(16))
def test_no_walk_leaves_an_awkward_polygon(walk, seed):
    domain = ff.Domain(polygon := random_polygon(seed))
    chains = walk(domain, 300, rng=seed)
    reach = 1e-9 * polygon.length + 8 * np.spacing(np.abs(polygon.bounds).max())
    assert (shapely.distance(polygon, shapely.points(chains.draws.reshape(-1, 2))) <= reach).all()
    assert chains.acceptance > 0


@each_walk
def test_a_solid_with_a_cavity_and_a_second_body(walk):
    shells = [trimesh.creation.box(bounds=[[low] * 3, [high] * 3]) for low, high in [(0, 3), (0.5, 2.5), (3.5, 5)]]
    shells[1].invert()
    points = walk(ff.Domain(trimesh.util.concatenate(shells)), 1000, thin=200, rng=0).draws.reshape(-1, 3)
    apart = points[:, 0] > 3.2
    assert stats.binomtest(apart.sum(), len(points), 1.5**3 / (19 + 1.5**3)).pvalue > LEVEL
    assert follows(abs(points[~apart] - 1.5).max(axis=1) ** 3, stats.uniform(1, 1.5**3 - 1))


@each_walk
@pytest.mark.parametrize("dim", [2, 7])
def test_convex_bodies_have_their_marginals(walk, dim):
    options = {"draws": 1000, "thin": 10 * dim**2, "rng": 0}
    ball = walk(ff.Ball(np.ones(dim), 3), **options).draws
    assert follows((np.linalg.norm(ball - 1, axis=2) / 3) ** dim, stats.uniform())
    box = walk(ff.Box(np.zeros(dim), np.linspace(1, 2, dim)), **options).draws
    assert follows(box[..., -1], stats.uniform(0, 2))
    simplex = ff.Polytope(np.r_[-2 * np.eye(dim), np.ones((1, dim))], np.eye(dim + 1)[-1])
    assert follows(walk(simplex, **options).draws.sum(axis=2), stats.beta(dim, 1))


@each_walk
def test_a_turned_box_with_repeated_faces_and_a_cut_corner(walk):
    turn = stats.special_ortho_group(4, seed=0).rvs()
    body = ff.Polytope(np.r_[turn, -turn, turn, [turn[0] + turn[1]]], [1] * 4 + [0] * 4 + [2] * 4 + [1])
    cube = walk(body, 1000, thin=200, rng=0).draws @ turn.T
    assert follows(cube[..., 0], stats.beta(1, 2))
    assert follows(cube[..., 3], stats.uniform())


@each_walk
def test_any_object_with_contains_and_bounds(walk):
    body = SimpleNamespace(dim=20, bounds=[[-1] * 20, [1] * 20], contains=lambda p: (p**2).sum(axis=1) <= 1)
    draws = walk(body, 30, chains=16, thin=60, rng=0).draws
    assert follows(np.linalg.norm(draws, axis=2) ** 20, stats.uniform())


def test_the_ball_walk_does_not_trust_bounds():
    body = SimpleNamespace(dim=1, bounds=[[0], [0.5]], contains=lambda p: (p[:, 0] > 0) & (p[:, 0] < 1))
    assert follows(ff.ball_walk(body, 500, thin=15, rng=0).draws, stats.uniform())


def test_the_image_of_a_flow_in_ten_dimensions():
    def shear(t, points):
        return np.sin(3 * points[:, 1:2]) * np.eye(10)[0]

    g = ff.field_map(shear, ff.Ball(np.zeros(10), 1), tolerance=1e-4)
    for through in (None, g):
        draws = ff.ball_walk(g.domain, 4, chains=64, radius=0.4, thin=150, through=through, rng=0).draws.reshape(-1, 10)
        assert follows(np.linalg.norm(draws - shear(0, draws), axis=1) ** 10, stats.uniform())


@pytest.mark.parametrize("size", [1e-6, 1, 1e6])
def test_a_membership_function_at_any_scale(size):
    chains = ff.ball_walk(lambda p: np.hypot(*p.T) < size, 500, thin=12, start=[0, 0], rng=0)
    assert follows((np.linalg.norm(chains.draws, axis=2) / size) ** 2, stats.uniform())
    assert 0.8 < chains.radius / size < 2.5


@each_walk
def test_a_density_that_is_zero_in_places(walk):
    def log_density(points):
        return np.where(points[:, 0] > 1, -2 * points[:, 0], -np.inf)

    draws = walk(ff.Box([0, 0], [3, 1]), 1000, thin=50, log_density=log_density, rng=0).draws
    assert follows(draws[..., 0], stats.truncexpon(4, 1, 0.5))


@each_walk
def test_through_a_map(walk):
    g = ff.elastic_map(ff.Domain(ELL), cells=300)
    assert fills(ELL, walk(ff.Domain(ELL), 2000, thin=20, through=g, rng=0).draws)
    draws = walk(g.domain, 1000, thin=25, through=g, log_density=lambda p: p[:, 0], start=[0.5, -0.5], rng=0).draws
    right, left = np.e - 1, 2 * (1 - 1 / np.e)
    assert stats.binomtest((draws[..., 0] > 0).sum(), 4000, right / (left + right)).pvalue > LEVEL


@each_walk
def test_longitude_and_latitude_are_sampled_by_ground_area(walk):
    domain = ff.Domain(shapely.box(0, 0, 10, 80), geographic=True)
    latitudes = walk(domain, 2000, thin=100, start=[0, 40], rng=0).draws[..., 1]
    assert (latitudes > 40).mean() == pytest.approx(0.349, abs=0.02)
    north = walk(domain, 100, log_density=lambda p: np.where(p[:, 1] > 70, 0, -np.inf), rng=0)
    assert north.draws[..., 1].min() > 70


def test_a_radius_on_the_ground_is_in_metres():
    draws = ff.ball_walk(ff.Domain(shapely.box(0, 0, 1, 1), geographic=True), 2000, radius=1000, rng=0).draws
    assert np.linalg.norm(np.diff(draws, axis=1), axis=2).max() == pytest.approx(1 / 111, rel=0.02)


@pytest.mark.parametrize("lazy", [False, True])
def test_the_ball_walk_stays_put_as_often_as_it_should(lazy):
    chains = ff.ball_walk(ff.Domain(shapely.box(0, 0, 1, 1)), 200_000, radius=0.3, lazy=lazy, rng=0)
    expected = (1 - (8 * 0.3 / 3 - 0.3**2 / 2) / np.pi) / (1 + lazy)
    assert np.diff(chains.draws, axis=1).any(axis=2).mean() == pytest.approx(expected, abs=3e-3)
    assert chains.acceptance == pytest.approx(expected, abs=3e-3)


def test_hit_and_run_keeps_to_the_connected_chord():
    shape = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 4)
    for whole_line in (None, True):
        path = ff.hit_and_run(ff.Domain(shape), 500, chains=1, whole_line=whole_line, rng=0).draws[0]
        assert shape.covers(shapely.LineString(path)) == (not whole_line)


@pytest.mark.parametrize("side", [1, 30])
def test_the_tuned_radius_jumps_nearly_as_far_as_the_best(side):
    box = ff.Box([0, 0], [1, side])

    def mean_squared_jump(radius, seed=0):
        return np.square(np.diff(ff.ball_walk(box, 50_000, radius=radius, rng=seed).draws, axis=1)).mean()

    tuned = [mean_squared_jump(None, seed) for seed in range(11)]  # tuning is itself random
    best = max(map(mean_squared_jump, np.geomspace(0.3, 30, 12)))
    assert np.median(tuned) >= 0.85 * best
    assert min(tuned) >= 0.5 * best
