"""Blue noise: critical slowing down, and its cure.

Problem. The lowest mode has |ω|² of order 1/n, so the supplement predicts that sweeps at one scale grow like n. From
a refined coarser set, the low modes start settled, and the number of sweeps should not grow.

Method. Take plain Langevin steps until every mode below a quarter of a cycle per spacing is weak: at one scale from
independent points, and at each level of the multiscale scheme from the refinement of the level before. Refinement
multiplies the power of a low mode by four, so each coarser level is four times as cold and must be four times as weak.
"""

import numpy as np
from support.fourier_modes import amplitudes, wave_numbers
from support.study import Study, rate

from fem_flow import energy, langevin_step, refine

study = Study(__file__, __doc__)
COARSEST, SIZES, SEEDS = (32, [128, 512, 2048], 2) if study.quick else (32, [128, 512, 2048, 8192], 2)
TEMPERATURE, STEP = 5e-4, 0.4
WEAK, CALM = 0.01, 0.004  # the power of a mode, and the energy for each point
CHECKED_EVERY = 0.04  # as a share of the sweeps so far


def settled(points: np.ndarray, n: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """The points of one level on the way to n points, and the sweeps that they took."""
    k, share, sweeps = wave_numbers(np.sqrt(len(points)) / 4), len(points) / n, 0
    while abs(amplitudes(points, k)).max() ** 2 > share * WEAK or energy(points) > CALM * len(points):
        for _ in range(1 + int(CHECKED_EVERY * sweeps)):
            points, sweeps = langevin_step(points, share * TEMPERATURE, STEP, rng=rng).points, sweeps + 1
    return points, sweeps


def multiscale(n: int, rng: np.random.Generator) -> tuple[int, float]:
    """The sweeps at the last level, and those at all levels weighted by their sizes."""
    points, sweeps = settled(rng.random((COARSEST, 2)), n, rng)
    work = sweeps * COARSEST
    while len(points) < n:
        points, sweeps = settled(refine(points, 4 * len(points), rng), n, rng)
        work += sweeps * len(points)
    return sweeps, work / n


rng = np.random.default_rng(0)
single = np.mean([[settled(rng.random((n, 2)), n, rng)[1] for n in SIZES] for _ in range(SEEDS)], axis=0)
levels, work = np.mean([[multiscale(n, rng) for n in SIZES] for _ in range(SEEDS)], axis=0).T

study.table(
    f"Sweeps until every mode below 0.25 cycles per spacing has power under {WEAK} and E/n is under {CALM}: "
    f"T = {TEMPERATURE}, step {STEP}, mean of {SEEDS} runs. The last column adds the coarser levels, by their sizes.",
    [
        {"points": n, "one scale": alone, "multiscale, last level": last, "multiscale, all levels": total}
        for n, alone, last, total in zip(SIZES, single, levels, work, strict=True)
    ],
)
with study.figure("sweeps") as axes:
    axes.loglog(SIZES, single, "o-", SIZES, work, "s-")
    axes.set(xlabel="points", ylabel="sweeps")
    axes.legend(["one scale", "multiscale"])

slow, fast = rate(SIZES[1:], single[1:]), rate(SIZES[1:], work[1:])
study.claim(abs(slow - 1) <= 0.15, f"From 512 points, sweeps at one scale grow like n (exponent {slow:.2f})")
study.claim(fast <= 0.15, f"Multiscale sweeps do not grow (exponent {fast:.2f})")
study.finish()
