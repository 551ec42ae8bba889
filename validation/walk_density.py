"""A density on a dumbbell: walking through the map, beside emcee and the direct ball walk.

Problem: sample exp(x/4 − y² + sin(2x)·y) on two unit discs joined by a neck a tenth of their radius wide.

Method: every sampler calls the same vectorised NumPy function, on one thread. The score is the effective sample size
of the worse coordinate per processor second, warm-up included. emcee starts from uniform points and tests membership
with fem_flow's compiled test. Each sampler's mean of x is held against quadrature.
"""

import os
import time

import emcee
import numpy as np
from arviz_stats.base import array_stats
from support.study import MESHES, Study

import fem_flow as ff

DRAWS = 60_000
RADII = (0.1, 0.5, 1, 2, 3, 4)


def log_density(points):
    x, y = points.T
    return x / 4 - y**2 + np.sin(2 * x) * y


def ensemble(walkers, steps, move):
    def log_target(points):
        return np.where(domain.contains(points), log_density(points), -np.inf)

    sampler = emcee.EnsembleSampler(walkers, 2, log_target, moves=move, vectorize=True)
    sampler.run_mcmc(
        emcee.State(ff.sample(domain, walkers, rng=0), random_state=np.random.RandomState(0).get_state()), steps
    )
    return sampler.get_chain(discard=steps // 10).swapaxes(0, 1)


def walk(chains=4, **options):
    return ff.ball_walk(domain, 4 * DRAWS // chains, chains, thin=2, log_density=log_density, rng=0, **options).draws


def measured(name, run):
    began = time.process_time()
    draws = run()
    seconds = time.process_time() - began
    ess, x = array_stats.ess(np.moveaxis(draws, 2, 0), method="mean"), draws[..., 0]
    misses = (x.mean() - true_mean) / (x.std() / np.sqrt(ess[0]))
    return {
        "sampler": name,
        "ESS": ess.min(),
        "seconds": seconds,
        "ESS a second": ess.min() / seconds,
        "error / σ": misses,
    }


os.environ["FEM_FLOW_THREADS"] = "1"
study = Study(__file__, __doc__)
domain = ff.read_domain(MESHES / "dumbbell.geo")
began = time.perf_counter()
g = ff.elastic_map(domain)
build_seconds = time.perf_counter() - began
mesh = domain.inner_mesh(20_000)
centres = domain.inner_frame.to_user(mesh.centres)
true_mean = np.average(centres[:, 0], weights=mesh.volumes * np.exp(log_density(centres)))
for through in (g, None):  # compiles
    ff.ball_walk(domain, 10, log_density=log_density, through=through)

mapped = [measured(f"through=g, {chains} chains", lambda c=chains: walk(c, through=g)) for chains in (4, 64)]
direct = [measured(f"direct, r = {radius}, 4 chains", lambda r=radius: walk(radius=r)) for radius in RADII]
tuned = [measured(f"direct, tuned, {chains} chains", lambda c=chains: walk(c)) for chains in (4, 64)]
stretch = [
    measured(f"emcee, {walkers} walkers", lambda w=walkers, s=steps: ensemble(w, s, emcee.moves.StretchMove()))
    for walkers, steps in (((32, 1500),) if study.quick else ((32, 5000), (256, 3000)))
]
evolution = measured(
    "emcee with DEMove, 256 walkers", lambda: ensemble(256, 200 if study.quick else 1500, emcee.moves.DEMove())
)
best_direct = max(direct, key=lambda row: row["ESS a second"])
rows = [*mapped, direct[0], best_direct, *tuned, *stretch, evolution]
study.table(
    "Effective samples of the worse coordinate per processor second, with the error of the mean of x in standard "
    f"errors. The second direct walk has the best of {len(RADII)} radii. Building the map took {build_seconds:.1f} s.",
    rows,
)
with study.figure("samplers", 1, 2, figsize=(12, 3.8)) as (bars, picture):
    bars.barh([row["sampler"] for row in rows], [row["ESS a second"] for row in rows], log=True)
    bars.set(xlabel="effective samples a second")
    bars.invert_yaxis()
    picture.hist2d(*walk(64, through=g).reshape(-1, 2).T, bins=(112, 50), cmin=1)
    picture.set(aspect="equal", title="draws through the map")

gain = mapped[0]["ESS a second"] / max(row["ESS a second"] for row in stretch)
if not study.quick:  # a short run on a busy machine says nothing about speed
    study.claim(gain >= 20, f"By default, through=g is at least 20 times as fast as emcee's stretch move ({gain:.0f}×)")
study.claim(all(abs(row["error / σ"]) <= 4 for row in (*mapped, *tuned)), "The walks' means agree with quadrature")
share = tuned[0]["ESS"] / max(row["ESS"] for row in direct)
study.claim(share >= 0.7, f"The tuned radius gives {share:.0%} of the best radius's effective samples")
study.finish()
