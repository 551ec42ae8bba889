"""The default map from a shape alone converges, and stretches little.

Problem: a map that is exact in volume may still be ragged, or far from the paper's flow along its own path.
Method:  find one steered path to a smooth shape, in 2D and in 3D. Halve its edges again and again, and in 2D its
         slabs too, so that the domains Ω_t stay the same. Compare the maps of successive levels at inner points.
         Then measure the stretch on the example shapes, with and without steering and the second order.
Result:  positions converge at second order and the Jacobian at first. Both steering and the order lower the stretch.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import skfem
from support.closed_forms import circle, in_ball
from support.study import MESHES, Study

import fem_flow as ff
from fem_flow.geometry.mesh.refine import with_midpoints
from fem_flow.paths.segment import PathSegment

study = Study(__file__, __doc__)


def bent(points: np.ndarray) -> np.ndarray:
    """A banana, from the unit circle or sphere."""
    points = points * [1.5, 0.7, 0.9][: points.shape[1]]
    points[:, 1] += 0.3 * points[:, 0] ** 2
    return points


def refined(path: ff.DomainPath, in_time: bool) -> ff.DomainPath:
    (segment,) = path.inner_segments
    coarse = segment.mesh(segment.steps // 2).to_skfem()
    finer, halved = coarse.refined(), (coarse.facets if path.domain.dim == 2 else coarse.edges).T
    times = np.union1d(segment.times, (segment.times[1:] + segment.times[:-1]) / 2) if in_time else segment.times
    positions = np.array([with_midpoints(segment.mesh_at(time).points, halved) for time in times])
    topology = ff.Mesh.from_cells(finer.p.T, finer.t.T).topology
    return replace(path, inner_segments=(PathSegment(topology, times, positions),))


ball = skfem.MeshTet.init_ball(2)
cases = {
    "2D": (ff.Domain(bent(circle(32))), 120, 3 if study.quick else 4),
    "3D": (ff.Domain(skfem.MeshTet(bent(ball.p.T).T.copy(), ball.t)), None, 3),
}
rows = []
with study.figure("differences", columns=2) as panels:
    for name, (domain, cells, levels) in list(cases.items())[: 1 if study.quick else None]:
        path = ff.DomainPath.from_target(domain, cells)
        (segment,), plane = path.inner_segments, domain.dim == 2
        paths = [replace(path, inner_segments=(segment.at_steps(np.arange(0, segment.steps + 1, 4 if plane else 8)),))]
        for _ in range(levels):
            paths.append(refined(paths[-1], in_time=plane))
        maps = [ff.potential_map(path) for path in paths]
        # Every level starts from the same polyhedron, and must reach it from the ball in the same way.
        maps = [replace(g, cone=maps[0].cone) for g in maps]
        x = in_ball(domain.dim, 0.8) * maps[0].reference.radius
        results = [(g(x), g.jacobian(x).reshape(len(x), -1)) for g in maps]
        gaps = np.array(
            [
                [np.median(np.linalg.norm(a - b, axis=1)) for a, b in zip(*pair, strict=True)]
                for pair in pairwise(results)
            ]
        )
        counts, rates = [len(g.mesh.cells) for g in maps[1:]], np.log2(gaps[-2] / gaps[-1])
        rows += [
            {"shape": name, "cells": count, "steps": len(path.times) - 1, "position": gap[0], "Jacobian": gap[1]}
            for count, path, gap in zip(counts, paths[1:], gaps, strict=True)
        ]
        rows.append({"shape": f"{name}, rate", "position": rates[0], "Jacobian": rates[1]})
        for ax, column, label in zip(panels, gaps.T, ("position", "Jacobian"), strict=True):
            ax.loglog(0.5 ** np.arange(1, levels + 1), column, "o-", label=name, base=2)
            ax.set(xlabel="relative size of cells and steps", ylabel=f"change in the {label}")
        study.claim(rates[0] >= 1.8, f"In {name}, positions converge at second order or better (rate {rates[0]:.2f})")
        study.claim(rates[1] >= 0.8, f"In {name}, the Jacobian converges (rate {rates[1]:.2f})")
    panels[0].legend()
study.table(
    "The median change from the level before, at 2,000 points within 0.8 of the ball's radius. "
    "Rates are over the last halving.",
    rows,
)


def stretch(g: ff.Map) -> np.ndarray:
    norms = np.linalg.norm(g.jacobian(ff.sample(g.reference, 2**15, "sobol", rng=0)), 2, axis=(1, 2))
    return np.quantile(norms, [0.99, 0.999])


rows, figures = [], []
for name in ("horseshoe",) if study.quick else ("horseshoe", "spiral", "star", "dumbbell", "bent_tube", "dumbbell_3d"):
    domain = ff.read_domain(MESHES / f"{name}.geo")
    plain = ff.DomainPath.from_target(domain, steer=False)
    maps = {f"order {k}": ff.potential_map(plain, order=k) for k in (1, 2)} | {"steered": ff.potential_map(domain)}
    figures.append([stretch(g) for g in maps.values()])
    row = {column: f"{usual:.3g} / {rare:,.4g}" for column, (usual, rare) in zip(maps, figures[-1], strict=True)}
    rows.append({"shape": name} | row | {"elastic bound": ff.elastic_map(domain).lipschitz})
study.table(
    "The measured 99th and 99.9th percentiles of the flow's stretch at 32,768 Sobol points: along the unsteered path, "
    "and by default, which is order 2 along the steered one. Beside them is the proved bound of the elastic map. "
    "At a small neck, order 2 can raise the second figure. Steering spreads such stretch over more of the shape, "
    "which can raise the first.",
    rows,
)
first, second, steered = np.swapaxes(figures, 0, 1)
study.claim((second[:, 0] < first[:, 0]).all(), "Order 2 lowers the 99th percentile")
study.claim(
    (steered[:, 1] < np.minimum(first, second)[:, 1]).all(), "Steering lowers the 99.9th below that of either order"
)
worst = max(own[-1][0] / row["elastic bound"] for own, row in zip(figures, rows, strict=True))
study.claim(worst <= 1.6, f"By default the 99th is at most 1.6 times the elastic map's bound ({worst:.2f})")
study.finish()
