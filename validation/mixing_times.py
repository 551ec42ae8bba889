"""Mixing time against neck width, radius and dimension.

Problem: how do the walks slow down, and when can the estimate r²·λ₁/(2(n + 2)) for the gap be believed?

Method: run the real walks. The relaxation time, 1/gap, is measured as half the integrated autocorrelation time of a
function close to the slowest mode. Reaching a total variation of 0.01 from warmness 10 takes about five of them.
"""

import numpy as np
import shapely
from arviz_stats.base import array_stats
from support.study import Study, rate

import fem_flow as ff

DRAWS = 4000  # a chain, about four to a relaxation time, which measures it to about 7%
NECK_RADIUS = 0.1


def relaxation(walk, body, slow_mode, guess, **options):
    thin = max(1, round(guess / 4))
    values = slow_mode(walk(body, DRAWS, thin=thin, rng=0, **options).draws)
    return thin * values.size / float(array_stats.ess(values, method="mean")) / 2


def estimate(body, radius):
    return 2 * (body.dim + 2) / (radius**2 * ff.neumann_eigenvalue(body))


def dumbbell(width):
    lobes = shapely.buffer(shapely.points([[-1.5, 0], [1.5, 0]]), 1)
    return ff.Domain(shapely.union_all([*lobes, shapely.box(-1.5, -width / 2, 1.5, width / 2)]))


def along_x(draws):
    return draws[..., 0]


def half_wave(draws):
    return np.cos(np.pi * draws[..., 0])


study = Study(__file__, __doc__)
necks = []
for width in (0.8, 0.2, 0.05) if study.quick else (0.8, 0.4, 0.2, 0.1, 0.05):
    expected = estimate(body := dumbbell(width), NECK_RADIUS)
    measured = relaxation(ff.ball_walk, body, along_x, expected, radius=NECK_RADIUS)
    necks.append({"neck width": width, "measured": measured, "estimate": expected, "ratio": measured / expected})
study.table("Relaxation time in steps of radius 0.1, for unit discs joined by a neck of length 1.", necks)

radii, ell = [], ff.Domain(shapely.box(-1, -1, 1, 1) - shapely.box(0, 0, 1, 1))
for radius in (0.4, 0.2, 0.1, 0.05, 0.025):
    expected = estimate(ell, radius)
    measured = relaxation(ff.ball_walk, ell, lambda draws: draws @ [1, -1], expected, radius=radius)
    radii.append({"radius": radius, "measured": measured, "estimate": expected, "ratio": measured / expected})
study.table("Relaxation time of the ball walk in an L of three unit squares.", radii)

dimensions = []
for dim in (4, 8, 32) if study.quick else (4, 8, 16, 32, 64):
    cube, radius = ff.Box(np.zeros(dim), np.ones(dim)), 1 / np.sqrt(dim)
    expected = estimate(cube, radius)
    dimensions.append(
        {"n": dim, "ball walk": relaxation(ff.ball_walk, cube, half_wave, 2 * expected, radius=radius)}
        | {"estimate": expected, "hit-and-run": relaxation(ff.hit_and_run, cube, half_wave, expected)}
    )
study.table(
    "Relaxation time in the unit cube. The ball walk has radius 1/√n; the estimate ignores rejections.", dimensions
)

with study.figure("relaxation", 1, 3, figsize=(12, 3.8)) as panels:
    for axes, rows in zip(panels, (necks, radii, dimensions), strict=True):
        variable, *columns = (name for name in rows[0] if name != "ratio")
        for name in columns:
            style = "k--" if name == "estimate" else "o-"
            axes.loglog([row[variable] for row in rows], [row[name] for row in rows], style, label=name)
        axes.set_xticks([row[variable] for row in rows], [str(row[variable]) for row in rows])
        axes.set_xticks([], minor=True)
        axes.set(xlabel=variable, ylabel="relaxation time (steps)")
        axes.legend()


def exponent(rows, variable, column):
    return rate([row[variable] for row in rows], [row[column] for row in rows])


wide = [row["ratio"] for row in necks if row["neck width"] >= 4 * NECK_RADIUS] + [row["ratio"] for row in radii[1:]]
study.claim(
    max(abs(np.array(wide) - 1)) <= 0.25,
    f"With r at most a quarter of the neck, the measured time is {min(wide):.2f} to {max(wide):.2f} of the estimate",
)
study.claim(
    necks[-1]["ratio"] >= 1.5, f"With r twice the neck, the estimate is {necks[-1]['ratio']:.1f} times too hopeful"
)
slope = exponent(necks, "neck width", "measured")
study.claim(-1.5 <= slope <= -0.8, f"The time grows about as the inverse of the neck's width (exponent {slope:.2f})")
slope = exponent(radii, "radius", "measured")
study.claim(abs(slope + 2) <= 0.15, f"It grows as r⁻² (exponent {slope:.2f})")
for walk in ("ball walk", "hit-and-run"):
    slope = exponent(dimensions, "n", walk)
    study.claim(1.6 <= slope <= 2.2, f"In the cube, that of {walk} grows about as n² (exponent {slope:.2f})")
study.finish()
