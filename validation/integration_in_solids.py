"""Integration in solids: what each route gains, and what it costs.

Problem. `sample` takes Sobol points into a solid through the elastic map, the source map or slices of covering boxes.
It should use the most accurate of those that it can afford.

Method. Root mean square error of the mean of a smooth function, over independent scramblings, and the time to set each
route up. The true mean comes from the divergence theorem, by Gauss's rule on the faces.
"""

import time

import numpy as np
import trimesh
from scipy.stats import qmc
from support.study import MESHES, Study, rms

import fem_flow as ff
from fem_flow.geometry.mesh.facets import facet_normals
from fem_flow.points.sequences import Sequence
from fem_flow.points.warps import sliced_warp

N, SEEDS, WAVE = 16_384, 16, np.array([1.5, 1.0, 0.7])


def true_mean(solid: ff.Domain) -> float:
    """Of cos(WAVE·x + 1) in the inner coordinates, in which the volume is 1."""
    vertices, faces = solid.inner_boundary
    nodes, weights = np.polynomial.legendre.leggauss(12)
    s, t = (axis.ravel() for axis in np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2))
    phases = (vertices @ WAVE)[faces] @ np.array([1 - s, s * (1 - t), s * t]) + 1
    means = np.sin(phases) @ (np.outer(weights, weights).ravel() * s / 2)
    return means @ facet_normals(vertices, faces) @ WAVE / (WAVE @ WAVE)


def through(g: ff.Map):
    return lambda seed: ff.sample(g, N, "sobol", rng=seed)


def by_slices(solid: ff.Domain):
    warp = sliced_warp(solid)
    return lambda seed: np.concatenate(list(Sequence.seeded("sobol", seed).through(warp, N)))


def by_rejection(solid: ff.Domain):
    box = ff.Box(*solid.bounds)

    def draw(seed: int) -> np.ndarray:
        points = box.from_unit_cube(
            qmc.Sobol(3, rng=seed).random_base2(int(np.log2(N * box.volume / solid.volume)) + 2)
        )
        return points[solid.contains(points)][:N]

    return draw


ROUTES = {
    "elastic map": lambda solid: through(ff.elastic_map(solid)),
    "source map": lambda solid: through(ff.source_map(solid)),
    "slices": by_slices,
    "rejection": by_rejection,
}

study = Study(__file__, __doc__)
solids = {name: ff.read_domain(MESHES / name) for name in ("bent_tube.geo", "dumbbell_3d.geo")}
solids["torus"] = ff.Domain(trimesh.creation.torus(1, 0.35))
solids["washer"] = ff.Domain(trimesh.creation.annulus(0.6, 1, 0.08, sections=48))
if study.quick:
    del solids["dumbbell_3d.geo"], solids["washer"]
rows, errors = [], {}
for name, solid in solids.items():
    row = {"solid": name, "`sample` takes": ff.sample_route(solid, "sobol").split(" from ")[0].split(" of ")[0]}
    for route, prepare in ROUTES.items():
        if route == "elastic map" and not solid.is_ball:
            continue
        fresh, start = ff.Domain(solid), time.perf_counter()
        draw = prepare(fresh)
        seconds = time.perf_counter() - start
        means = [np.cos(solid.inner_frame.to_inner(draw(seed)) @ WAVE + 1).mean() for seed in range(SEEDS)]
        errors[name, route] = rms(np.subtract(means, true_mean(solid)))
        row[route] = f"{errors[name, route]:.1e} ({seconds:.2f} s)"
    rows.append(row)
study.table(f"Error of the mean at {N:,} Sobol points over {SEEDS} runs, and in brackets the time to set up.", rows)

for row in rows:
    found = {route: error for (name, route), error in errors.items() if name == row["solid"]}
    taken = found.pop(next(route for route in found if route in row["`sample` takes"]))
    gain = min(found.values()) / taken
    if "map" in row["`sample` takes"]:
        study.claim(gain >= 1.3, f"{row['solid']}: each other route has 1.3 times the error or more ({gain:.1f})")
    else:
        study.claim(gain >= 1 / 3, f"{row['solid']}: no route has under a third of the slices' error ({gain:.1f})")
study.finish()
