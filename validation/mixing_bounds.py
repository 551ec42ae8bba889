"""The paper's bounds, against a discretised transition operator.

Problem: are bounds A and B true, and how far off are they, Lemma 2 and the estimate?

Method: on a lattice, the operator of the ball walk gives the spectral gap, the conductance of the best level set of
the slowest mode, and the total variation at every time from a start of warmness 10 at one end of that mode. Each shape
is scaled to unit area, and its certificate comes from its elastic map.
"""

from math import log

import numpy as np
import shapely
from support.lattice_walk import LatticeWalk, inner_polygon
from support.study import MESHES, Study

import fem_flow as ff
from fem_flow.theory.mixing import conductance_bound, steps_from_gap

study = Study(__file__, __doc__, shape="horseshoe.geo")
EPSILON, WARMNESS = 0.01, 10
RADII = (0.1,) if study.quick else (0.05, 0.1, 0.2)
SPACING = 1 / 80
TIMES = np.unique(np.r_[np.geomspace(1, 1e5, 400), np.geomspace(1e5, 1e10, 60)].astype(np.int64))


def lemma_2(conductance, times):
    """For the lazy walk, as s goes to 0."""
    return WARMNESS * np.exp(times * np.log1p(-((conductance / 2) ** 2) / 2))


def cut_bound(certificate, share):
    """What bound A's proof promises for a set of this measure: nothing, if the boundary layer is larger."""
    layer = (certificate.inverse_lipschitz or np.inf) * certificate.radius * certificate.isoperimetric_ratio
    bound = conductance_bound(2, certificate.lipschitz * certificate.diameter, certificate.radius)
    return bound * (1 - layer / share) if layer < share else None


files = dict.fromkeys([MESHES / "ell.geo", study.shape, MESHES / "dumbbell.geo"])
shapes = {"square": shapely.box(0, 0, 1, 1)} | {
    file.stem: inner_polygon(ff.read_domain(file).parts[0]) for file in files
}
gaps, steps, curves, excesses, least, drift = [], [], {}, [], [], []
for name, polygon in shapes.items():
    g = ff.elastic_map(ff.Domain(polygon), reference="box" if name == "square" else "ball")
    for radius in RADII:
        certificate, walk = ff.certify(g, radius, EPSILON, WARMNESS), LatticeWalk(polygon, radius, SPACING)
        (gap, _, bottom), (conductance, share), start = walk.slowest, walk.best_cut(), walk.warm_start(WARMNESS)
        distances, lazy_distances = walk.distances(start, TIMES)
        bound_b = np.sqrt(WARMNESS - 1) / 2 * np.exp(-certificate.map_gap_bound * TIMES)
        excesses.append([(distances - bound_b).max(), (lazy_distances - lemma_2(conductance, TIMES)).max()])
        least.append(bottom)
        density = start
        for _ in range(TIMES[100]):
            density = walk.step(density)
        drift.append(abs(walk.measure @ abs(density - 1) / 2 - distances[100]))
        case = {"shape": name, "r": radius}
        gaps.append(
            case
            | {"L": certificate.lipschitz, "conductance": conductance}
            | {"its bound": cut_bound(certificate, share)}
            | {"gap": gap, "estimate": certificate.gap_estimate, "bound B": certificate.map_gap_bound}
        )
        steps.append(
            case
            | {"actual": float(TIMES[np.argmax(distances <= EPSILON)]), "estimate": float(certificate.steps_estimate)}
            | {
                "Lemma 2": 8 * log(WARMNESS / EPSILON) / conductance**2,
                "bound B": float(steps_from_gap(certificate.map_gap_bound, EPSILON, WARMNESS)),
            }
            | {"bound A": certificate.theorem_steps and float(certificate.theorem_steps)}
        )
        if radius == 0.1:
            curves[name] = (distances, lemma_2(conductance, TIMES), bound_b, certificate)

study.table(
    "Conductance and spectral gap of the ball walk's operator on a lattice of 6,400 cells, in shapes of unit area. The "
    "conductance is that of the best level set A of the slowest mode. Its bound is (1 − s/σ(A))·r/(4(κLD + 2r)), and "
    "is blank where the boundary layer s = ΛrR outweighs A.",
    gaps,
)
study.table(
    "Steps to a total variation of 0.01 from a start of warmness 10. Lemma 2 is for the lazy walk, given the measured "
    "conductance. Bound A is for the lazy walk with its own, much smaller radius.",
    steps,
)
with study.figure("total_variation", 1, len(curves), sharey=True, figsize=(3.4 * len(curves), 3.8)) as panels:
    for axes, (name, (distances, lemma, bound_b, certificate)) in zip(panels, curves.items(), strict=True):
        axes.loglog(TIMES, distances, "k", label="actual")
        axes.loglog(TIMES, 1.5 * np.exp(-certificate.gap_estimate * TIMES), "--", label="estimate")
        axes.loglog(TIMES, lemma, label="Lemma 2 (lazy)")
        axes.loglog(TIMES, bound_b, label="bound B")
        axes.plot(certificate.theorem_steps or np.nan, EPSILON, "v", label="bound A (lazy, its own r)")
        axes.set(title=f"{name}, r = 0.1", xlabel="steps", ylim=(1e-3, 2))
    panels[0].set_ylabel("total variation from uniform")
    panels[0].figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)

error = max(abs(row["estimate"] / row["gap"] - 1) for row in gaps)
study.claim(max(drift) <= 1e-9, "Lanczos' method agrees with stepping the operator")
study.claim(all(row["bound B"] <= row["gap"] for row in gaps), "Bound B is below every gap")
study.claim(min(least) >= -0.22, f"The spectrum stays above −0.22 (least: {min(least):.3f})")
bounded = [row["its bound"] <= row["conductance"] for row in gaps if row["its bound"]]
study.claim(bounded and all(bounded), "Each conductance that has a bound is above it")
study.claim(np.max(excesses) <= 1e-9, "The total variation is below bound B and Lemma 2 at every time")
scaled = [
    2 * row["actual"] * (row["r"] / certificate.theorem_radius) ** 2 <= certificate.theorem_steps
    for row in steps
    if (certificate := curves[row["shape"]][3]).theorem_steps
]
study.claim(
    scaled and all(scaled), "Bound A is above the actual steps, doubled for laziness and scaled to its radius by r⁻²"
)
slack = max(row["bound B"] / row["gap"] for row in gaps)
study.claim(slack >= 0.01, f"Bound B could not be a hundred times larger: it reaches {slack:.1%} of a gap")
study.claim(error <= 0.1, f"The estimate is within 10% of the gap (worst: {error:.0%})")
study.finish()
