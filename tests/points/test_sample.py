import gc
import tracemalloc
import warnings
import weakref

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import fem_flow as ff
from fem_flow.core.errors import InputError, LimitError
from fem_flow.points.balls import by_angles
from fem_flow.points.halton import Halton
from fem_flow.points.parts import apportion, map_of
from fem_flow.points.sample import sample_chunks
from fem_flow.points.simplices import Simplices

METHODS = ["uniform", "sobol", "halton"]
ELL = shapely.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
ISLANDS = shapely.MultiPolygon([ELL, shapely.box(3, 0, 4, 1), shapely.box(3, 1.5, 3.1, 1.6)])


@pytest.fixture(scope="module")
def islands():
    return ff.Domain(ISLANDS)


def grid_p_value(shape, points):
    x0, y0, x1, y1 = shape.bounds
    xs, ys = np.linspace(x0, x1, 12), np.linspace(y0, y1, 8)
    areas = shapely.area(shapely.box(xs[:-1, None], ys[None, :-1], xs[1:, None], ys[None, 1:]) & np.array(shape))
    counts = np.histogram2d(*points.T, (xs, ys))[0]
    return stats.chisquare(counts[areas > 0], len(points) * areas[areas > 0] / shape.area).pvalue


@pytest.mark.parametrize("method", METHODS)
def test_points_cover_all_parts_by_area(islands, method):
    points = ff.sample(islands, 50_001, method, rng=0)
    assert points.shape == (50_001, 2)
    assert shapely.contains_xy(ISLANDS.buffer(1e-12), *points.T).all()
    assert grid_p_value(ISLANDS, points) > (1e-3 if method == "uniform" else 0.999)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [0, 1, 3, 127, 129, 1000])
def test_any_count_is_met_without_a_warning(islands, method, n):
    with warnings.catch_warnings(action="error"):
        assert ff.sample(islands, n, method, rng=n).shape == (n, 2)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_a_simplex_is_filled_evenly(dim):
    corners = np.vstack([np.zeros(dim), np.eye(dim)])
    points = Simplices(corners[None])(np.random.default_rng(dim).random((20_000, dim)))
    for weight in (*points.T, 1 - points.sum(axis=1)):
        assert stats.kstest(weight, stats.beta(1, dim).cdf).pvalue > 1e-3


def test_a_flat_simplex_is_never_picked():
    flat, full = [[5, 5], [6, 6], [7, 7]], [[0, 0], [1, 0], [0, 1]]
    cube = np.array([[0, 0.5], [0.5, 0.5], [np.nextafter(1, 0), 0.5]])
    assert Simplices(np.array([flat, full, flat, full, flat], float))(cube).max() <= 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("body", "second_moment"),
    [
        (ff.Ball(np.zeros(5), 2), 4 / 7),
        (ff.Box([-1, -2, -3], [1, 2, 3]), 1 / 3),
        (ff.Torus(2), 1 / 3),
        (ff.Polytope(np.vstack([-np.eye(3), np.ones(3)]), [0, 0, 0, 1]), 2 / 20),
        (ff.Polytope(np.vstack([-np.eye(7), np.eye(7)]), np.ones(14)), 1 / 3),
    ],
)
def test_bodies_have_their_moments(body, second_moment, method):
    points = ff.sample(body, 20_000, method, rng=1)
    assert body.contains(points).all()
    assert np.mean(points[:, 0] ** 2) == pytest.approx(second_moment, rel=0.04 if method == "uniform" else 0.005)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_fast_way_into_a_ball_matches_its_closed_form(dim):
    ball, cube = ff.Ball([3, -1, 2][:dim], 2.5), np.random.default_rng(0).random((1000, dim))
    cube[:2] = [[0], [1]]
    assert by_angles(ball, cube) == pytest.approx(ball.from_unit_cube(cube), abs=1e-14)


def test_halton_points_fill_every_box_of_their_bases_once():
    cube = Halton(3, np.random.default_rng(0)).block(777, 2**4 * 3**2 * 5**2)
    assert (np.histogramdd(cube, [2**4, 3**2, 5**2], [(0, 1)] * 3)[0] == 1).all()


def test_a_halton_point_is_uniform_and_does_not_depend_on_its_block():
    firsts = np.array([Halton(2, np.random.default_rng(seed)).block(5, 1)[0] for seed in range(500)])
    assert stats.kstest(firsts, "uniform").pvalue.min() > 1e-4
    halton = Halton(4, np.random.default_rng(0))
    assert np.array_equal(halton.block(0, 9000)[8100:], halton.block(8100, 900))


def test_sobol_through_the_map_beats_independent_points(islands):
    ell = islands.parts[0]
    errors = [ff.sample(ell, 4096, "sobol", rng=seed)[:, 0].mean() - 5 / 6 for seed in range(8)]
    assert np.sqrt(np.mean(np.square(errors))) < 0.55 / np.sqrt(4096) / 100


def test_a_domain_keeps_its_map_and_the_map_does_not_keep_the_domain():
    domain = ff.Domain(ELL)
    assert map_of(domain) is map_of(domain)
    alive = weakref.ref(domain)
    del domain
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("method", METHODS)
def test_the_stream_and_any_thread_count_give_the_same_points(islands, method, monkeypatch):
    monkeypatch.setenv("FEM_FLOW_THREADS", "1")
    whole = ff.sample(islands, 150_000, method, rng=3)
    monkeypatch.setenv("FEM_FLOW_THREADS", "3")
    assert np.array_equal(np.concatenate(list(sample_chunks(islands, 150_000, method, rng=3))), whole)
    assert len(np.unique(whole[:, 0])) == len(whole)


def test_the_stream_takes_little_memory(islands):
    ff.sample(islands, 1)
    tracemalloc.start()
    assert sum(map(len, sample_chunks(islands, 8_000_000))) == 8_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


def test_a_generator_moves_on_between_calls(islands):
    rng = np.random.default_rng(0)
    assert not np.array_equal(ff.sample(islands, 5, rng=rng), ff.sample(islands, 5, rng=rng))


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.lists(st.floats(1e-6, 1), min_size=1, max_size=9))
def test_apportioned_counts_are_exact_and_unbiased(n, masses):
    shares = n * np.array(masses) / sum(masses)
    counts = np.array([apportion(n, np.array(masses), offset) for offset in np.arange(0.005, 1, 0.01)])
    assert (counts.sum(axis=1) == n).all()
    assert abs(counts - shares).max() <= 1
    assert abs(counts.mean(axis=0) - shares).max() <= 0.011


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": -1}, "whole number"),
        ({"n": 2.5}, "whole number"),
        ({"n": 10**12}, "limit"),
        ({"method": "sobel"}, "'sobol'"),
        ({"rng": "seed"}, "rng"),
        ({"fixed": [[0, 0]]}, "blue-noise"),
        ({"density_bound": 1}, "no density"),
        ({"tolerance": 0}, "tolerance"),
        ({"body_or_map": ELL}, "Domain"),
    ],
)
def test_bad_arguments_are_named(islands, arguments, message):
    with pytest.raises(InputError, match=message):
        sample_chunks(**{"body_or_map": islands, "n": 10} | arguments)


def test_hopeless_rejection_is_refused():
    with pytest.raises(LimitError, match="hit_and_run"):
        ff.sample(ff.Polytope(np.vstack([-np.eye(20), np.ones(20)]), [0] * 20 + [1]), 10)


def test_a_map_and_its_image_are_sampled_through_it():
    g = ff.field_map(lambda t, p: np.column_stack([p[:, 1] ** 2, 0 * p[:, 0]]), ff.Box([0, 0], [1, 1]))
    points = ff.sample(g, 1024, "sobol", rng=0)
    assert points.mean(axis=0) == pytest.approx([1 / 2 + 1 / 3, 1 / 2], abs=1e-3)
    assert ff.sample(g.domain, 1024, "sobol", rng=0) == pytest.approx(points)
