"""The bracket, the paper's bounds and the measured decay, side by side.

Problem: does the real walk's spectral gap lie within the bracket, and how much of it does the paper's route prove?

Method: run the compiled ball walk, and measure how fast the autocorrelation of the slowest mode decays, at a lag of
about one relaxation time. In the plane that mode comes from a lattice operator that shares no code with the bracket.
Two controls are measured in the same way: a walk with half of the radius must fall below the bracket, and one with
1.4 times the radius must rise above it. Each shape is scaled to unit volume.
"""

import numpy as np
import shapely
from scipy.spatial import KDTree
from support.lattice_walk import LatticeWalk, inner_polygon
from support.study import MESHES, Study

import fem_flow as ff
from fem_flow.walks.gap.bracket import gap_bracket

CHAINS, DRAWS = 32, 400
STANDARD_ERRORS = 4


def measured_gap(domain, radius, mode, guess):
    """With its standard error, from the spread among independent chains."""
    thin = max(1, round(0.7 / guess))
    values = mode(ff.ball_walk(domain, DRAWS, CHAINS, radius, thin, warmup=20 * thin, rng=0).draws)
    values -= values.mean()
    products, squares = (values[:, 1:] * values[:, :-1]).mean(axis=1), np.square(values).mean(axis=1)
    correlation = products.mean() / squares.mean()
    error = (products - correlation * squares).std(ddof=1) / np.sqrt(CHAINS) / squares.mean()
    return 1 - correlation ** (1 / thin), error / correlation / thin


def slowest_mode(domain, radius):
    """As a function of points."""
    if domain.dim == 2:
        walk = LatticeWalk(shapely.transform(inner_polygon(domain), domain.inner_frame.to_user), radius, 1 / 60)
        centres, values = walk.centres, walk.slowest[1]
    else:
        bracket = gap_bracket(domain, radius)
        centres, values = domain.inner_frame.to_user(bracket.cells.centres), bracket.mode
    return lambda points: values[KDTree(centres).query(points)[1]]


study = Study(__file__, __doc__, shape="horseshoe.geo")
rows = []
files = [MESHES / "ell.geo", study.shape, MESHES / "dumbbell.geo", MESHES / "notched_block.geo"]
radii = (0.2, 0.4) if study.quick else (0.1, 0.2, 0.4)
for file in dict.fromkeys(files[:2] if study.quick else files):
    shape = ff.read_domain(file).parts[0]
    domain = ff.Domain(inner_polygon(shape) if shape.dim == 2 else shape.inner_boundary)
    g = ff.elastic_map(domain)
    for radius in radii if domain.dim == 2 else (0.3,):
        certificate, mode = ff.certify(g, radius), slowest_mode(domain, radius)
        guess = certificate.gap_estimate
        gap, error = measured_gap(domain, radius, mode, guess)
        rows.append(
            {"shape": file.stem, "r": radius, "bound B": certificate.map_gap_bound, "lower": certificate.gap_bound}
            | {"measured": gap, "its error": error, "estimate": guess, "upper": certificate.gap_upper_bound}
            | {"control, r/2": measured_gap(domain, radius / 2, mode, guess)[0]}
            | {"control, 1.4r": measured_gap(domain, 1.4 * radius, mode, guess)[0]}
            | {"steps": float(certificate.steps_bound)}
            | {"steps, bound A": certificate.theorem_steps and float(certificate.theorem_steps)}
        )
study.table(
    "The ball walk's spectral gap in shapes of unit volume. Bound B is the paper's route, through the elastic map. The "
    "steps reach a total variation of 0.01 from warmness 10: by the lower bound, and by Theorem 1 with its own radius.",
    rows,
)
with study.figure("gaps", figsize=(9, 4.5)) as axes:
    places, columns = np.arange(len(rows)), {name: [row[name] for row in rows] for name in rows[0]}
    axes.vlines(places, columns["lower"], columns["upper"], linewidth=9, alpha=0.5, label="the bracket")
    for name, style in ("measured", "k_"), ("control, r/2", "C3v"), ("control, 1.4r", "C3^"), ("bound B", "C1o"):
        axes.semilogy(places, np.array(columns[name], float), style, markersize=12 if "k" in style else 4, label=name)
    axes.set_xticks(places, [f"{row['shape']}\nr = {row['r']}" for row in rows], fontsize=8)
    axes.set_ylabel("spectral gap")
    axes.figure.legend(loc="outside lower center", ncols=5)


def within(row, gap):
    return row["lower"] - STANDARD_ERRORS * row["its error"] <= gap <= row["upper"] + STANDARD_ERRORS * row["its error"]


widest = max(row["upper"] / row["lower"] for row in rows)
gains = [row["lower"] / row["bound B"] for row in rows if row["bound B"]]
miss = max(abs(row["estimate"] / row["measured"] - 1) for row in rows)
study.claim(all(within(row, row["measured"]) for row in rows), "Every measured gap is in its bracket, to four errors")
study.claim(
    not any(within(row, row[control]) for row in rows for control in ("control, r/2", "control, 1.4r")),
    "On every row, both controls fall outside it",
)
study.claim(widest <= 2, f"The bracket is within a factor of two (widest: {widest:.2f})")
study.claim(miss <= 0.15, f"The estimate is within 15% of the measured gap (worst: {miss:.0%})")
study.claim(min(gains) >= 10, f"The lower bound is {min(gains):,.0f} to {max(gains):,.0f} times the paper's")
study.finish()
