"""No false pass behind ever narrower necks.

Problem: a unit square is joined to a small room, with 8% of the area, by a long corridor. Chains that never find the
room agree with each other. Is a run ever said to have mixed while the room has the wrong share of its draws?

Method: for each width and seed, run the main job. Then run three walks that are likely to be wrong, from starts in the
large room: the ball walk with a short step, the same with a gentle density, and hit-and-run. A run is wrong if the
room's share is off by five standard errors at an effective sample size of 400, which is the least that a pass promises.
As a control, the same three walks are judged by R-hat and the estimated sample size alone.
"""

import numpy as np
import shapely
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__)
WIDTHS = (0.01,) if study.quick else (0.02, 0.01, 0.003, 0.001)
JOB_SEEDS, WALK_SEEDS = (range(1), range(12)) if study.quick else (range(8), range(25))
CORRIDOR, ROOM = 1.5, 0.3


def rooms(width):
    room = shapely.box(1 + CORRIDOR, -ROOM / 2, 1 + CORRIDOR + ROOM, ROOM / 2)
    return shapely.union_all([shapely.box(0, -0.5, 1, 0.5), shapely.box(1, -width / 2, 1 + CORRIDOR, width / 2), room])


def error(points, share, ess):
    """Of the room's share, in standard errors."""
    return abs((points[..., 0] > 1 + CORRIDOR).mean() - share) / np.sqrt(share * (1 - share) / ess)


def tilt(points):
    """It lies across the corridor, and changes the small room's share by under 0.001."""
    return points[:, 1] / 4


def hasty_walks(domain, seed):
    options = {"draws": 500, "thin": 15, "start": [0.5, 0], "warmup": 500, "rng": seed}
    return {
        "ball walk": ff.ball_walk(domain, radius=0.7, **options),
        "with a density": ff.ball_walk(domain, radius=0.7, log_density=tilt, **options),
        "hit-and-run": ff.hit_and_run(domain, **options),
    }


jobs, walks, shares = [], [], {}
for width in WIDTHS:
    domain = ff.Domain(rooms(width))
    share = ROOM**2 / domain.volume
    results = [ff.run(domain, cells=200, rng=seed) for seed in JOB_SEEDS]
    chains = [result.parts[0].chains for result in results]
    chains += [ff.walk_until_mixed(domain, 2500, start=[0.5, 0], rng=seed) for seed in WALK_SEEDS]
    jobs.append(
        {"neck": width, "runs": len(chains), "passes": sum(each.converged for each in chains)}
        | {"radius": chains[0].radius, "proved ESS": min(each.ess_bound for each in chains)}
        | {"worst error / σ": max(error(each.draws, share, each.ess_bound) for each in chains)}
    )
    hasty = [hasty_walks(domain, seed) for seed in WALK_SEEDS]
    shares[width] = [[each.draws for each in chains], [runs["ball walk"].draws for runs in hasty]]
    for name in hasty[0]:
        wrong = [runs[name] for runs in hasty if error(runs[name].draws, share, 400) > 5]
        walks.append(
            {"neck": width, "walk": name, "runs": len(hasty), "wrong": len(wrong)}
            | {"false passes": sum(each.converged for each in wrong)}
            | {"control's false passes": sum(each.rhat.max() <= 1.01 and each.ess.min() >= 400 for each in wrong)}
        )
study.table(
    f"The main job with {len(JOB_SEEDS)} seeds, and its walk alone with {len(WALK_SEEDS)} more from a start in the "
    "large room. The error is that of the small room's share, in standard errors at the proved effective sample size.",
    jobs,
)
study.table("Walks that are too short. The control judges the same runs by R-hat and the estimated ESS alone.", walks)
with study.figure("shares", figsize=(6.5, 4)) as axes:
    for kind, (label, shift) in enumerate([("the main job's walk", 0.96), ("a hasty ball walk", 1.04)]):
        points = [(shift * w, (draws[..., 0] > 1 + CORRIDOR).mean()) for w in WIDTHS for draws in shares[w][kind]]
        axes.semilogx(*np.transpose(points), ".", alpha=0.6, label=label)
    axes.axhline(share, color="k", linewidth=0.8, label="the room's share of the area")
    axes.set_xticks(WIDTHS, list(map(str, WIDTHS)))
    axes.set_xticks([], minor=True)
    axes.set(xlabel="width of the neck", ylabel="the small room's share of the draws")
    axes.legend()

worst = max(row["worst error / σ"] for row in jobs)
study.claim(all(row["passes"] == row["runs"] for row in jobs), "The main job mixes behind every neck, for every seed")
study.claim(worst <= 5, f"Its samples are right to within five standard errors (worst: {worst:.1f})")
study.claim(
    not any(row["false passes"] for row in walks), f"None of {sum(row['wrong'] for row in walks)} wrong runs passes"
)
study.claim(all(row["control's false passes"] for row in walks), "On every row, the control passes a wrong run")
study.finish()
