"""Seeds, starts, diagnostics, interruption and bad input."""

import _thread
import json
import pickle
import threading
import time
import tracemalloc

import numba
import numpy as np
import pytest
import shapely

import fem_flow as ff
from fem_flow.core.progress import listening
from fem_flow.walks.engine import lookahead

SQUARE = ff.Box([0, 0], [1, 1])
LOBES = [shapely.box(0, 0, 1, 1), shapely.box(2, 0, 3, 1)]
DUMBBELL = ff.Domain(shapely.union_all([*LOBES, shapely.box(1, 0.5, 2, 0.5001)]))


@numba.njit
def in_diamond(point):
    return abs(point[0]) + abs(point[1]) < 1


@numba.njit
def ridge(point):
    if point[0] > 0.99:
        raise ZeroDivisionError("too far right")
    return -9 * point[0] * point[1] if point[0] < 0.9 else -np.inf


@pytest.mark.parametrize("walk", [ff.ball_walk, ff.hit_and_run])
def test_a_seed_fixes_the_result_for_any_thread_count(walk, monkeypatch):
    results = []
    for threads, seed in (("1", 0), ("3", 0), ("3", 1)):
        monkeypatch.setenv("FEM_FLOW_THREADS", threads)
        results.append(walk(DUMBBELL, 200, chains=5, thin=200, rng=seed).draws)
    assert (results[0] == results[1]).all()
    assert (results[0] != results[2]).all()


@pytest.mark.parametrize("widest", [8, 2**15])
@pytest.mark.parametrize("lazy", [False, True])
def test_looking_ahead_gives_the_chain_that_single_steps_give(widest, lazy, monkeypatch):
    monkeypatch.setattr(lookahead, "MAX_NUMBERS", widest)
    options = {"draws": 600 if widest == 8 else 20_000, "thin": 3, "lazy": lazy, "warmup": 500, "rng": 0}
    compiled = ff.ball_walk(in_diamond, start=[0, 0], **options)
    vectorised = ff.ball_walk(lambda p: abs(p).sum(axis=1) < 1, start=[0, 0], **options)
    assert (compiled.draws == vectorised.draws).all()
    box = ff.Box([0, 0], [0.95, 1])
    compiled = ff.hit_and_run(box, log_density=ridge, **options)
    vectorised = ff.hit_and_run(
        box, log_density=lambda p: np.where(p[:, 0] < 0.9, -9 * p[:, 0] * p[:, 1], -np.inf), **options
    )
    assert (compiled.draws == vectorised.draws).all()
    assert compiled.acceptance == vectorised.acceptance


def test_a_compiled_function_of_many_points_is_taken_as_such():
    chains = ff.ball_walk(numba.njit(lambda p: p[:, 0] ** 2 + p[:, 1] ** 2 < 1), 200, start=[0, 0], rng=0)
    assert 0.9 < np.linalg.norm(chains.draws, axis=2).max() < 1


def test_a_density_sees_only_points_inside_and_may_overwrite_them():
    def log_density(points):
        assert abs(points).sum(axis=1).max() < 1
        points[:] = 7
        return np.zeros(len(points))

    assert abs(ff.ball_walk(in_diamond, 100, start=[0, 0], log_density=log_density, rng=0).draws).max() < 1


def test_thinning_keeps_every_kth_step_and_a_given_start_is_where_it_begins():
    options = {"radius": 0.01, "start": [[0.1, 0.1], [0.9, 0.9]], "chains": 2, "rng": 0}
    every = ff.ball_walk(SQUARE, 70, **options).draws
    assert (ff.ball_walk(SQUARE, 10, thin=7, **options).draws == every[:, 6::7]).all()
    assert abs(every[:, 0] - options["start"]).max() <= 0.01


@pytest.mark.parametrize("seed", range(8))
def test_a_stuck_walk_is_always_reported(seed):
    island = ff.Domain((shapely.box(0, 0, 9, 9) - shapely.box(2, 2, 7, 7)) | shapely.box(4, 4, 5, 5))
    for chains in (
        ff.ball_walk(DUMBBELL, 500, radius=0.3, thin=20, rng=seed),
        ff.hit_and_run(island, 500, thin=20, whole_line=False, rng=seed),
    ):
        assert chains.rhat.max() > 1.1
        assert not chains.converged
        assert chains.verdict.startswith("Not mixed")


def test_parts_too_far_apart_to_hop_between_are_each_explored_and_reported():
    chains = ff.ball_walk(ff.Domain(LOBES[0] | shapely.box(1e4, 0, 1e4 + 1, 1)), 500, rng=0)
    assert chains.acceptance > 0.1
    assert "cannot reach every part" in chains.verdict


@pytest.mark.parametrize("chains", [2, 4])
def test_an_island_out_of_reach_is_reported_though_larger_parts_outnumber_the_chains(chains):
    cluster = [shapely.box(x, y, x + 1, y + 1) for x in (0, 1.01) for y in (0, 1.01)]
    domain = ff.Domain(shapely.MultiPolygon([*cluster, shapely.box(30, 0, 30.6, 0.6)]))
    for log_density in (None, lambda p: -p[:, 0] / 4):
        result = ff.ball_walk(domain, 2000, chains, 1.0, 10, log_density=log_density, start=[0.5, 0.5], rng=0)
        assert "reach every part" in result.verdict


def test_walking_until_mixed_says_how_it_ended():
    mixed = ff.walk_until_mixed(SQUARE, radius=0.05, start=[0.1, 0.1], rng=0)
    assert mixed.converged
    assert mixed.thin > 8
    stuck = ff.walk_until_mixed(DUMBBELL, radius=0.3, budget=2_000_000, rng=0)
    assert not stuck.converged
    assert 1_900_000 < 4 * stuck.steps <= 2_000_000


def test_results_are_immutable_picklable_and_lazy():
    chains = pickle.loads(pickle.dumps(ff.ball_walk(SQUARE, 50, rng=0)))
    assert "ess" not in vars(chains)
    for array in (chains.draws, chains.ess, chains.rhat):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        chains.radius = 1


@pytest.mark.filterwarnings("error")
def test_undefined_diagnostics_do_not_pass():
    frozen = ff.ball_walk(SQUARE, 1000, radius=1e9, start=[0.5, 0.5], rng=0)
    assert not frozen.ess.any()
    for chains in (frozen, ff.ball_walk(SQUARE, 1, rng=0), ff.ball_walk(SQUARE, 5000, chains=1, rng=0)):
        assert json.loads(json.dumps(chains.to_dict(), allow_nan=False))["converged"] is False


def test_memory_is_that_of_the_kept_draws():
    ff.ball_walk(SQUARE, 1, rng=0)
    tracemalloc.start()
    draws = ff.ball_walk(SQUARE, 50_000, thin=10, rng=0).draws
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * draws.nbytes


def test_ctrl_c_stops_a_walk_that_would_take_hours():
    ff.ball_walk(SQUARE, 1, rng=0)
    timer, stages = threading.Timer(0.3, _thread.interrupt_main), set()
    timer.start()
    began = time.perf_counter()
    with listening(lambda stage, done, total: stages.add(stage)), pytest.raises(KeyboardInterrupt):
        ff.ball_walk(SQUARE, 1, thin=10**12, radius=0.1, start=[0.5, 0.5])
    assert time.perf_counter() - began < 10
    assert stages == {"Walking"}


def test_an_exception_in_a_compiled_function_reaches_the_caller():
    with pytest.raises(ZeroDivisionError, match="too far right"):
        ff.hit_and_run(SQUARE, 10_000, start=[0.1, 0.1], log_density=ridge, rng=0)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        (SQUARE, {"start": [2, 0]}, r"\[2.0, 0.0\] lies outside"),
        (DUMBBELL, {"start": [1.5, 0]}, "lies outside"),
        (in_diamond, {"start": [1, 1]}, "lies outside"),
        (in_diamond, {}, "needs start="),
        (lambda p: True, {"start": [0, 0]}, "return n booleans"),
        (SQUARE, {"start": [[0.5, 0.5]] * 3}, "3 points for 4 chains"),
        (SQUARE, {"start": [0.5, np.nan]}, "finite"),
        (SQUARE, {"start": [0.5] * 3}, "shape"),
        (SQUARE, {"start": [0.95, 0.5], "log_density": ridge}, "zero density"),
        (SQUARE, {"log_density": lambda p: np.full(len(p), -np.inf)}, "no point of positive density"),
        (SQUARE, {"log_density": lambda p: np.full(len(p), np.nan)}, "gives nan"),
        (SQUARE, {"log_density": 3}, "must be a function"),
        (SQUARE, {"radius": 0}, "positive"),
        (SQUARE, {"radius": np.inf}, "finite"),
        (SQUARE, {"thin": 0}, "thin"),
        (SQUARE, {"chains": 1.5}, "chains"),
        (SQUARE, {"warmup": 0}, "Tuning"),
        (SQUARE, {"lazy": "no"}, "True or False"),
        (SQUARE, {"draws": 10**8, "chains": 100}, "past the limit"),
        (SQUARE, {"through": SQUARE}, "must be a map"),
        (LOBES[0], {}, "Pass a Domain"),
    ],
)
def test_bad_input_is_refused_by_name(body, options, message):
    with pytest.raises(ff.FemFlowError, match=message):
        ff.ball_walk(body, **{"draws": 10, "rng": 0} | options)


def test_a_map_onto_another_body_and_a_body_without_chords_are_refused():
    with pytest.raises(ff.FemFlowError, match="another body"):
        ff.ball_walk(ff.Domain(LOBES[0]), 10, through=ff.elastic_map(ff.Domain(LOBES[1]), cells=100))
    with pytest.raises(ff.FemFlowError, match="Use ball_walk"):
        ff.hit_and_run(in_diamond, 10, start=[0, 0])
