"""The ball walk samples flow-made, non-convex bodies in 2 to 20 dimensions.

Problem: the paper's theorem holds in any dimension, for the image of a convex body under an incompressible flow.
Method:  bend a ball by the field vᵢ = sin(3 xᵢ₋₁)/2. Start 128 chains from one point of its rim, and let them see only
         whether a point is inside. Compare moments with those of exact samples of the ball, pushed through the map.
Result:  every moment agrees within its standard error, and the same test tells the unbent ball apart.
"""

import numpy as np
from scipy.stats import t as student
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__)
CHAINS, DRAWS, EXACT, LEVEL = 128, 100, 50_000, 1e-3


def field(t: float, p: np.ndarray) -> np.ndarray:
    return np.sin(3 * np.roll(p, 1, axis=1)) / 2


def moments(points: np.ndarray) -> np.ndarray:
    """Each coordinate, its square, its coupling to the one that shears it, and the squared radius."""
    couplings = points * np.sin(3 * np.roll(points, 1, axis=-1))
    return np.concatenate([points, points**2, couplings, (points**2).sum(axis=-1, keepdims=True)], axis=-1)


def largest_z(draws: np.ndarray, samples: np.ndarray) -> float:
    """The chains are independent, so the spread of their means gives the walk's standard error."""
    walked, exact = moments(draws).mean(axis=1), moments(samples)
    errors = np.sqrt(walked.var(axis=0, ddof=1) / len(walked) + exact.var(axis=0) / len(exact))
    return float((abs(walked.mean(axis=0) - exact.mean(axis=0)) / errors).max())


rows = []
for dim in (2, 3, 5, 10, 20):
    ball = ff.Ball(np.zeros(dim), 1.5 * (dim / 2) ** 0.25)
    g, unbent = ff.field_map(field, ball, tolerance=1e-4), ff.sample(ball, EXACT, rng=dim)
    exact, thin = g(unbent), max(4, dim**2 // 10)
    start = g(0.9 * ball.radius * np.eye(dim)[:1]).repeat(CHAINS, axis=0)
    chains = ff.ball_walk(g.domain, DRAWS, CHAINS, 1.4 / np.sqrt(dim), thin, start, warmup=50 * thin, rng=dim)
    row = {"dim": dim, "chords that leave": 1 - g.domain.contains(0.9 * exact[:5_000] + 0.1 * exact[-5_000:]).mean()}
    row |= {"steps a chain": 150 * thin, "acceptance": float(np.mean(chains.acceptance))}
    limit = student.isf(LEVEL / (2 * (3 * dim + 1)), CHAINS - 1)
    rows.append(
        row
        | {"largest z": largest_z(chains.draws, exact), "limit": limit, "z, unbent": largest_z(chains.draws, unbent)}
    )
    if dim == 2:
        with study.figure("plane", columns=2, sharex=True, sharey=True) as axes:
            for ax, points, name in zip(
                axes, (chains.draws.reshape(-1, 2), exact), ("ball walk", "exact"), strict=True
            ):
                ax.plot(*points[: CHAINS * DRAWS].T, ".", ms=1)
                ax.set(aspect="equal", title=name)

study.table(
    f"The largest z-score among 3·dim + 1 moments, between {CHAINS} chains and {EXACT:,} exact samples. The limit is "
    f"Bonferroni's at level {LEVEL:g}. The last column tests the walk against the wrong body. A chord leaves if the "
    "point a tenth of the way between two exact samples is outside, which no convex body allows.",
    rows,
)
study.claim(all(row["chords that leave"] > 0 for row in rows), "Every body is non-convex")
study.claim(
    all(row["largest z"] <= row["limit"] for row in rows), "The walk agrees with exact samples in every dimension"
)
study.claim(all(row["z, unbent"] > 2 * row["limit"] for row in rows), "The test rejects the unbent ball")
study.finish()
