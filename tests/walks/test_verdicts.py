"""A walk that is wrong does not pass, one that is right does, and the verdict names the cause."""

import pickle
from math import pi, tanh

import numpy as np
import pytest
import shapely
from scipy import stats

import fem_flow as ff
from fem_flow.geometry.bodies import halfspaces
from fem_flow.walks.masses import Masses

SQUARE = ff.Domain(shapely.box(0, 0, 1, 1))
ROOMS = ff.Domain(
    shapely.union_all([shapely.box(-1, -1, 1, 1), shapely.box(4, -0.3, 4.6, 0.3), shapely.box(0, 0, 4.3, 1e-6)])
)
FAR_ROOM = 0.36 / 4.36
ISLET = ff.Domain(shapely.box(0, 0, 10, 10) | shapely.box(10.5, 5, 10.51, 5.01))


def on_the_islet(points):
    """It holds half of the mass, on a millionth of the area."""
    return np.where(points[:, 0] > 10.2, np.log(1e6), 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("walk", "options", "cause"),
    [
        (ff.ball_walk, {"radius": 1.4}, "At radius"),
        (ff.ball_walk, {"radius": 1.4, "log_density": lambda p: -p[:, 1]}, "0% of the draws"),
        (ff.hit_and_run, {}, "0% of the draws"),
    ],
)
def test_a_room_that_no_chain_enters_fails_the_run_though_r_hat_passes(walk, options, cause, seed):
    chains = walk(ROOMS, 2500, thin=30, start=[0, 0.5], warmup=1000, rng=seed, **options)
    assert chains.draws[..., 0].max() < 4
    assert chains.rhat.max() < 1.01
    assert not chains.converged
    assert cause in chains.verdict


@pytest.mark.parametrize("lazy", [False, True])
def test_the_proved_length_fills_the_far_room(lazy):
    chains = ff.walk_until_mixed(ROOMS, 2500, start=[0, 0.5], lazy=lazy, rng=0)
    assert chains.converged
    assert chains.ess_bound >= 9000
    assert abs((chains.draws[..., 0] > 4).mean() - FAR_ROOM) <= 5 * np.sqrt(FAR_ROOM / chains.ess_bound)


def test_a_density_is_walked_with_steps_that_reach_the_far_room():
    chains = ff.walk_until_mixed(ROOMS, 2500, start=[0, 0.5], log_density=lambda p: np.log(1 + (p[:, 0] > 4)), rng=0)
    assert chains.converged
    assert chains.ess_bound is None
    assert "no proof" in chains.verdict
    assert (chains.draws[..., 0] > 4).mean() == pytest.approx(0.72 / 4.72, abs=5 * np.sqrt(0.15 / chains.ess.min()))


def test_the_proved_sample_size_is_attained_where_every_mode_is_the_slowest():
    chains = ff.ball_walk(SQUARE, 60, chains=4000, radius=2.0, thin=10, warmup=500, rng=0)
    assert chains.ess_bound == pytest.approx(240_000 * tanh(-5 * np.log(1 - 1 / (4 * pi))))
    assert 1 / 12 / chains.draws.mean(axis=1).var(axis=0).mean() * 4000 == pytest.approx(chains.ess_bound, rel=0.1)


def test_the_remedy_that_a_verdict_gives_is_enough_and_a_start_must_be_forgotten():
    options = {"draws": 500, "radius": 0.3, "start": [0, 0], "rng": 0}
    words = ff.ball_walk(SQUARE, **options).verdict.replace(",", "").split()
    warmup, thin = int(words[words.index("warm-up") + 2]), int(next(w for w in words if "thin=" in w)[5:-1])
    assert ff.ball_walk(SQUARE, thin=thin, warmup=warmup, **options).converged
    assert not ff.ball_walk(SQUARE, thin=thin - 1, warmup=warmup, **options).converged
    assert not ff.ball_walk(SQUARE, thin=thin + 2, warmup=0, **options).converged


def test_a_few_independent_draws_have_mixed():
    assert ff.walk_until_mixed(SQUARE, 3, chains=1, rng=0).converged


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("radius", [1e-300, 1e-9, 1e300])
def test_an_absurd_radius_gets_a_verdict(radius):
    assert ff.ball_walk(SQUARE, 50, radius=radius, rng=0).verdict.startswith("Unknown")


def test_parts_that_are_specks_to_any_grid_get_a_verdict():
    specks = ff.Domain(shapely.box(0, 0, 1, 1) | shapely.box(1e5, 0, 1e5 + 1, 1))
    for chains in ff.hit_and_run(specks, 200, rng=0), ff.walk_until_mixed(specks, budget=10**5, rng=0):
        assert chains.verdict.startswith("Not mixed")


def test_no_part_is_too_small_to_count():
    assert "cannot reach every part" in ff.ball_walk(ISLET, 1000, radius=0.2, thin=100, rng=0).verdict
    assert "whole_line" in ff.hit_and_run(ISLET, 1000, thin=20, whole_line=False, rng=0).verdict
    missed = ff.ball_walk(ISLET, 1000, 4, 5.0, 15, start=[1, 1], log_density=on_the_islet, rng=0)
    assert not missed.converged
    assert (missed.draws[..., 0] > 10.2).any() or "region round (10.5" in missed.verdict
    only_there = ff.ball_walk(ISLET, 10, log_density=lambda p: np.where(p[:, 0] > 10.2, 0, -np.inf), rng=0)
    assert only_there.draws[..., 0].min() >= 10.5


@pytest.mark.parametrize("width", [0.1, 1e-3, 1e-5])
def test_masses_find_a_peak_of_any_width(width):
    masses = Masses.of(SQUARE, lambda p: -np.square((p - [0.53, 0.46]) / width).sum(axis=1) / 2)
    offsets = (SQUARE.inner_frame.to_user(masses.points) - [0.53, 0.46]) / width
    assert masses.weights @ np.square(offsets) == pytest.approx([1, 1], rel=0.25)


@pytest.mark.parametrize("width", [0.3, 1e-3])
def test_a_right_walk_with_a_density_passes_and_keeps_its_verdict_when_pickled(width):
    chains = ff.walk_until_mixed(SQUARE, log_density=lambda p: -np.square((p - 0.5) / width).sum(axis=1), rng=0)
    assert chains.converged
    assert pickle.loads(pickle.dumps(chains)).verdict == chains.verdict


def long_boxes():
    sides, turn = np.array([1e-3, 1e3, 1]), stats.special_ortho_group(3, seed=0).rvs()
    faces, limits = np.r_[turn, -turn], np.r_[sides, np.zeros(3)]
    repeated = ff.Polytope(np.r_[faces, faces[[1] * 200]], np.r_[limits, 1e3 + np.arange(200) / 1e3])
    return [(ff.Box(np.zeros(3), sides), np.diag(1 / sides))] + [
        (body, turn.T / sides) for body in (ff.Polytope(faces, limits), repeated)
    ]


@pytest.mark.parametrize(("body", "to_cube"), long_boxes(), ids=["box", "turned", "with redundant faces"])
def test_hit_and_run_rounds_a_long_thin_body_and_other_walks_blame_its_scaling(body, to_cube):
    chains = ff.hit_and_run(body, 1000, thin=40, rng=0)
    assert chains.converged
    assert body.contains(chains.draws.reshape(-1, 3)).all()
    assert stats.kstest((chains.draws @ to_cube).reshape(-1, 3), "uniform").pvalue.min() > 1e-6
    for stuck in ff.hit_and_run(body, 200, rounding=False, rng=0), ff.ball_walk(body, 200, radius=1e-3, rng=0):
        assert "scaling" in stuck.verdict
        assert "neck" not in stuck.verdict


def test_rounding_takes_few_steps_and_no_walk_computes_a_polytopes_bounds(monkeypatch):
    faces = np.r_[np.eye(20), -np.eye(20)] + 0.01 * np.random.default_rng(0).normal(size=(40, 20))
    body = ff.Polytope(faces, np.ones(40))
    ff.hit_and_run(body, 5, rng=0), ff.ball_walk(body, 5, start=np.zeros(20), rng=0)
    assert "bounds" not in vars(body)
    monkeypatch.setattr(halfspaces, "CENTRING_STEPS", 10)
    assert (ff.Polytope(faces, np.ones(40)).inner_ellipsoid[1] == body.inner_ellipsoid[1]).all()


def test_a_sliver_of_a_domain_is_blamed_on_its_scaling_too():
    sliver = ff.Domain(shapely.Polygon([(0, 0), (1e3, 1e3), (1e3, 1e3 + 1)]))
    assert "scaling" in ff.hit_and_run(sliver, 200, rng=0).verdict


def test_a_rounded_body_shows_a_density_and_takes_a_start_in_the_users_coordinates():
    body, to_cube = long_boxes()[1]
    start = np.full(3, 0.5) @ np.linalg.inv(to_cube)
    chains = ff.hit_and_run(body, 1000, thin=40, start=start, log_density=lambda p: -3 * p @ to_cube[:, 1], rng=0)
    assert stats.kstest(chains.draws.reshape(-1, 3) @ to_cube[:, 1], stats.truncexpon(3, 0, 1 / 3).cdf).pvalue > 1e-6


def test_chains_go_to_arviz_with_their_axes_named():
    chains = ff.ball_walk(SQUARE, 50, chains=3, rng=0)
    x = chains.to_arviz()["x"]
    assert dict(x.sizes) == {"chain": 3, "draw": 50, "axis": 2}
    assert (x.sel(chain=2, axis=1).values == chains.draws[2, :, 1]).all()
