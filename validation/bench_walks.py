"""Walks in a polytope, beside hopsy and polytopewalk.

Every sampler gets the same inequalities A·x ≤ b, one thread and four chains, and returns its draws at the same
thinning. The score is the effective sample size, averaged over the coordinates, per second of the call.

The peers start at uniform points, take no warm-up, and get the ball walk's best step for nothing. fem_flow's time
includes finding its starts, warming up and tuning. It tests a face that bounds a single coordinate more cheaply than
others, so the cube is also run turned, which makes A dense. It also tests two opposite faces with one product, so the
cube is run skewed too: turned, with each face tilted by about a degree.
"""

import os
import time
import warnings

import numpy as np
from arviz_stats.base import array_stats
from support import old_peers
from support.study import Study

import fem_flow as ff

with warnings.catch_warnings(action="ignore"):  # a dependency of hopsy announces its plans on import
    import hopsy

CHAINS = 4
BODIES = {"cube": (2, 3, 10, 50), "turned cube": (10, 50), "skewed cube": (50,)}
SIZES = {2: (40_000, 2), 3: (30_000, 3), 10: (4000, 20), 50: (400, 150)}  # draws and thinning, for each dimension


def run_fem_flow(walk, A, b, starts, draws, thin, radius):
    function = ff.ball_walk if walk == "ball walk" else ff.hit_and_run
    body = ff.Polytope(A, b)
    return timed(lambda: function(body, draws, CHAINS, thin=thin, rng=0).draws)


def run_hopsy(walk, A, b, starts, draws, thin, radius):
    proposal = hopsy.BallWalkProposal if walk == "ball walk" else hopsy.UniformHitAndRunProposal
    chains = [hopsy.MarkovChain(hopsy.Problem(A, b), proposal, starting_point=start) for start in starts]
    for chain in chains if walk == "ball walk" else []:
        chain.proposal.stepsize = radius
    generators = [hopsy.RandomNumberGenerator(0, stream) for stream in range(CHAINS)]
    return timed(lambda: hopsy.sample(chains, generators, draws, thinning=thin)[1])


def run_polytopewalk(walk, A, b, starts, draws, thin, radius):
    if walk == "hit-and-run":
        draws, radius = draws // 3, None  # it searches for each chord's ends, and is slow
    return old_peers.timed(old_peers.polytope_walk, A, b, starts, draws, thin, radius)


def timed(run):
    """The draws, and the time of the faster of two calls."""
    seconds = []
    while len(seconds) < 2 and sum(seconds) < 0.5:
        began = time.process_time()
        draws = run()
        seconds.append(time.process_time() - began)
    return draws, min(seconds)


def score(draws, seconds):
    return float(array_stats.ess(np.moveaxis(draws, 2, 0), method="mean").mean()) / seconds


os.environ["FEM_FLOW_THREADS"] = "1"
study = Study(__file__, __doc__)
if study.quick:
    BODIES, SIZES = {"cube": (3,), "turned cube": (50,), "skewed cube": (3,)}, {3: (300, 3), 50: (30, 10)}
rng = np.random.default_rng(0)
rows = []
for body, dim in ((body, dim) for body, dims in BODIES.items() for dim in dims):
    turn = np.eye(dim) if body == "cube" else np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    A, b, starts = np.r_[turn, -turn], np.ones(2 * dim), rng.uniform(-1, 1, (CHAINS, dim)) @ turn
    if body == "skewed cube":
        A += 0.02 / np.sqrt(dim) * rng.normal(size=A.shape)
        starts = ff.hit_and_run(ff.Polytope(A, b), 1, CHAINS, warmup=100_000, rng=0).draws[:, 0].copy()
    radius = ff.ball_walk(ff.Polytope(A, b), 1, warmup=100_000, rng=0).radius
    ff.hit_and_run(ff.Polytope(A, b), 1)  # compiles
    for walk in ("ball walk", "hit-and-run"):
        runs = {"fem_flow": run_fem_flow, "hopsy": run_hopsy} | (
            {} if study.quick else {"polytopewalk": run_polytopewalk}
        )
        scores = {name: score(*run(walk, A, b, starts, *SIZES[dim], radius)) for name, run in runs.items()}
        ratio = scores["fem_flow"] / max(value for name, value in scores.items() if name != "fem_flow")
        rows.append({"body": body, "n": dim, "walk": walk, **scores, "ratio": ratio})

study.table(
    "Effective samples per processor second, on one thread, in a cube given as A·x ≤ b. fem_flow's time includes its "
    "warm-up and tuning; the peers are given uniform starts and the tuned step. The ratio is to the better peer.",
    rows,
)
for body in BODIES:
    worst = min(row["ratio"] for row in rows if row["body"] == body)
    study.claim(
        worst >= 2, f"In the {body}, each walk is at least twice as fast as its better peer (least: {worst:.1f}×)"
    )
worst = min(row["ratio"] for row in rows if (row["body"], row["n"]) == ("turned cube", 50))
study.claim(worst >= 3, f"In the turned cube of 50 dimensions, each is at least 3 times as fast (least: {worst:.1f}×)")
study.finish()
