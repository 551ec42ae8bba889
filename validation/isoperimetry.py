"""The isoperimetric inequality, on random cuts of mapped domains.

Problem: if K₃ parts K₁ from K₂ by a distance d, the map promises σ(K₃) ≥ 2d/(L·D) · min(σ(K₁), σ(K₂)).

Method: a cut is a band c < f < c + d, where f is a random function with slope at most 1: a coordinate, the distance to
a point, or a wave. Its sides are then at least d apart. Volumes are counts of Sobol points sent through the elastic
map. A cut's ratio is σ(K₃) / (d · min(σ(K₁), σ(K₂))), with the domain scaled to unit volume.
"""

import numpy as np
from scipy.stats import qmc
from support.study import MESHES, Study

import fem_flow as ff

FUNCTIONS, BANDS = 300, 20
POINTS = 2**16


def random_function(points, rng):
    direction, anchor = rng.normal(size=points.shape[1]), points[rng.integers(len(points))]
    along, frequency = points @ direction / np.linalg.norm(direction), rng.uniform(1, 6)
    match rng.integers(3):
        case 0:
            return along
        case 1:
            return np.linalg.norm(points - anchor, axis=1)
    return np.sin(frequency * along + rng.uniform(0, 2 * np.pi)) / frequency


def cut_ratios(points, gap, rng):
    """Of the cuts that leave at least 2% on each side. A seam takes `gap` from each cut's width."""
    ratios = []
    for _ in range(FUNCTIONS):
        values = np.sort(random_function(points, rng))
        middles, widths = rng.uniform(values[0], values[-1], BANDS), gap + rng.uniform(0.03, 0.3, BANDS)
        below, within = np.searchsorted(values, [middles - widths / 2, middles + widths / 2]) / len(values)
        smaller = np.minimum(below, 1 - within)
        ratios.extend(((within - below) / (widths - gap))[smaller >= 0.02] / smaller[smaller >= 0.02])
    return np.array(ratios)


study = Study(__file__, __doc__, shape="horseshoe.geo")
names = ["ell.geo", "dumbbell.geo"] + ([] if study.quick else ["star.geo", "spiral.geo", "notched_block.geo"])
rows, margins = [], {}
for file in dict.fromkeys([study.shape, *(MESHES / name for name in names)]):
    g = ff.elastic_map(ff.read_domain(file).parts[0])
    certificate, frame = ff.certify(g), g.domain.inner_frame
    points = frame.to_inner(g(g.reference.from_unit_cube(qmc.Sobol(g.dim, seed=0).random(POINTS))))
    ratios = cut_ratios(points, 2 * certificate.seam / frame.scale, np.random.default_rng(0))
    bound = certificate.isoperimetric_constant * frame.scale
    margins[file.stem] = ratios / bound
    rows.append(
        {"shape": file.stem, "n": g.dim, "L": certificate.lipschitz, "cuts": len(ratios), "least ratio": ratios.min()}
        | {"bound 2/(LD)": bound, "with L = 1": bound * certificate.lipschitz}
    )
study.table(
    "The least of σ(K₃)/(d·min(σ(K₁), σ(K₂))) over random flat, round and wavy cuts, at unit volume. The last column "
    "is what the convex reference obeys.",
    rows,
)
with study.figure("cuts", figsize=(6.5, 4)) as axes:
    for name, margin in margins.items():
        axes.loglog(np.sort(margin), np.arange(1, len(margin) + 1) / len(margin), label=name)
    axes.axvline(1, color="k", linestyle="--", label="the bound")
    axes.set(xlabel="a cut's ratio, over the bound", ylabel="share of cuts below", xlim=(0.7, None))
    axes.legend()

closest = min(margin.min() for margin in margins.values())
study.claim(closest >= 1, f"Every cut obeys the inequality (the closest is {closest:.1f} times the bound)")
necked = [row for row in rows if row["shape"] == "dumbbell"]
study.claim(closest <= 2, "Some cut comes within a factor of two of the bound, so a bound twice as large would fail")
study.claim(
    all(row["least ratio"] < row["with L = 1"] for row in necked), "Without the factor L, the dumbbell's neck breaks it"
)
study.finish()
