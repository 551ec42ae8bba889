"""The walks' uniformity in solids.

Problem: are the draws uniform in a solid with a notch, a handle, a cavity or several bodies?

Method: the solid's tetrahedra, whose volumes are exact, are put into 40 groups, from the boundary inwards and along x.
Draws are located in the tetrahedra, which the walks never see, and their counts are put to a χ² test. As a control, a
sample of the same size from the law of a ball walk that does not count its rejections as steps must fail it.
"""

import numpy as np
import trimesh
from scipy import spatial, stats
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__, shape="notched_block.geo")
DRAWS, THIN = 4000 if study.quick else 20_000, 100
LAYERS, SLICES = 4, 10


def shares_below(values, volumes):
    order, shares = np.argsort(values), np.empty(len(values))
    shares[order] = (volumes[order].cumsum() - volumes[order] / 2) / volumes.sum()
    return shares


def deviations(domain, draws):
    """Each group's count less its expectation, in standard deviations, and the number of draws outside."""
    mesh = domain.inner_mesh()
    depths = spatial.KDTree(mesh.points[mesh.topology.boundary].mean(axis=1)).query(mesh.centres)[0]
    layer, along = (shares_below(values, mesh.volumes) for values in (depths, mesh.centres[:, 0]))
    _, groups = np.unique((LAYERS * layer).astype(int) * SLICES + (SLICES * along).astype(int), return_inverse=True)
    cells = mesh.locator(domain.inner_frame.to_inner(draws.reshape(-1, 3)), 1e-9)[0]
    expected = np.bincount(groups, mesh.volumes) / mesh.volume * len(cells)
    return (np.bincount(groups[cells], minlength=len(expected)) - expected) / np.sqrt(expected), int((cells < 0).sum())


def control(domain, rng):
    """Exact points, each kept if a step from it lands inside. That is the law of a walk that drops its rejections."""
    points = ff.sample(domain, 20 * DRAWS, rng=rng)
    steps = ff.sample(ff.Ball(np.zeros(3), 0.3 * domain.inner_frame.scale), len(points), rng=rng)
    return points[domain.contains(points + steps)][: 4 * DRAWS]


cavity = trimesh.creation.icosphere(2, 0.7)
cavity.invert()
small_box = trimesh.creation.box(bounds=[[1.3, 0, 0], [2.3, 1, 1]])
solids = {
    study.shape.stem: ff.read_domain(study.shape),
    "torus": ff.Domain(trimesh.creation.torus(1, 0.45, 24, 12)),
    "hollow ball": ff.Domain(trimesh.creation.icosphere(2) + cavity),
    "two bodies": ff.Domain(trimesh.creation.icosphere(2) + small_box),
}
if study.quick:
    del solids["torus"], solids["hollow ball"]
rows, scores = [], {"ball walk": [], "hit-and-run": [], "control": []}
for name, domain in solids.items():
    row = {"solid": name, "outside": 0}
    for walk, draws in {
        "ball walk": ff.ball_walk(domain, DRAWS, thin=3 * THIN, rng=0).draws,
        "hit-and-run": ff.hit_and_run(domain, DRAWS, thin=THIN, rng=0).draws,
        "control": control(domain, np.random.default_rng(0)),
    }.items():
        score, outside = deviations(domain, draws)
        scores[walk].extend(score)
        row |= {walk: stats.chi2.sf(score @ score, len(score) - 1), "outside": row["outside"] + outside}
    rows.append(row)
study.table(
    f"p-values of a χ² test of {4 * DRAWS:,} thinned draws against the exact volumes of 40 groups of tetrahedra. The "
    "control has the law of a ball walk that drops its rejections.",
    rows,
)
with study.figure("deviations") as axes:
    for walk, score in scores.items():
        axes.plot(stats.norm.ppf((np.arange(len(score)) + 0.5) / len(score)), np.sort(score), ".", label=walk)
    axes.axline((0, 0), slope=1, color="k", linewidth=0.8)
    axes.set(xlabel="normal quantile", ylabel="a group's excess, in standard deviations")
    axes.legend()

study.claim(not any(row["outside"] for row in rows), "No draw is outside its solid")
study.claim(min(min(row["ball walk"], row["hit-and-run"]) for row in rows) >= 1e-4, "Both walks pass in every solid")
study.claim(max(row["control"] for row in rows) <= 1e-6, "The control fails in every solid")
study.finish()
