"""Integration with Sobol points through the map.

Problem. Estimate the mean of a function over a polygon. Sobol points converge fast only on a smooth function of the
cube, and both rejection and a triangulation put jumps into it. A continuous volume-preserving map puts in only kinks.

Method. Root mean square error over independent scramblings, for a smooth, a peaked and a discontinuous integrand. The
true means come from Green's theorem and from clipping the polygon.
"""

import numpy as np
import shapely
from scipy.special import erf
from scipy.stats import qmc
from support.study import MESHES, Study, rate, rms
from support.triangle_sampler import through_triangles

import fem_flow as ff

SIZES, SEEDS, PEAK = [256, 1024, 4096, 16_384, 65_536], 24, 0.05
OTHER_SHAPES = ["ell.geo", "star.geo", "spiral.geo"]
OURS = "map"


def integrands(domain: ff.Domain) -> dict:
    """Each function of the inner coordinates, in which the area is 1, with its true mean."""
    mesh, (vertices, edges) = domain.inner_simplices, domain.inner_boundary
    x0, y0 = mesh.centres[mesh.volumes.argmax()]
    nodes, weights = np.polynomial.legendre.leggauss(200)
    start, span = vertices[edges[:, 0]], vertices[edges[:, 1]] - vertices[edges[:, 0]]
    x, y = (start[:, axis, None] + span[:, axis, None] * (nodes + 1) / 2 for axis in range(2))

    def by_green(antiderivative: np.ndarray) -> float:
        return span[:, 1] @ antiderivative @ weights / 2

    below = shapely.Polygon([(x0 - 99, y0 - 61), (x0 + 99, y0 + 61), (x0 + 99, y0 - 199), (x0 - 99, y0 - 199)])
    return {
        "smooth": (lambda x, y: np.cos(2 * x + y + 0.5), by_green(np.sin(2 * x + y + 0.5) / 2)),
        "peaked": (
            lambda x, y: np.exp(-((x - x0) ** 2 + (y - y0) ** 2) / PEAK**2),
            by_green(PEAK * np.sqrt(np.pi) / 2 * erf((x - x0) / PEAK) * np.exp(-(((y - y0) / PEAK) ** 2))),
        ),
        "discontinuous": (
            lambda x, y: 99 * (y - y0) < 61 * (x - x0),
            shapely.area(shapely.intersection(shapely.polygons(mesh.points[mesh.cells]), below)).sum(),
        ),
    }


def point_sets(domain: ff.Domain, n: int, seed: int) -> dict[str, np.ndarray]:
    """In inner coordinates. Rejection keeps a whole power of two of proposals, the one that leaves it nearest n."""
    mesh = domain.inner_simplices
    box = ff.Box(mesh.points.min(axis=0), mesh.points.max(axis=0))
    proposals = box.from_unit_cube(qmc.Sobol(2, rng=seed).random_base2(round(np.log2(n * box.volume))))
    return {
        OURS: domain.inner_frame.to_inner(ff.sample(domain, n, "sobol", rng=seed)),
        "triangulation": through_triangles(mesh.points[mesh.cells], qmc.Sobol(2, rng=seed).random(n)),
        "rejection": proposals[domain.inner_region.contains(proposals)],
        "Monte Carlo": domain.inner_frame.to_inner(ff.sample(domain, n, rng=seed)),
    }


def errors(domain: ff.Domain, n: int) -> dict[str, dict[str, float]]:
    """By integrand, then by method."""
    runs = [point_sets(domain, n, seed) for seed in range(SEEDS)]
    return {
        name: {method: rms([f(*run[method].T).mean() - truth for run in runs]) for method in runs[0]}
        for name, (f, truth) in integrands(domain).items()
    }


study = Study(__file__, __doc__, shape="horseshoe.geo")
domain = ff.read_domain(study.shape)
found = [errors(domain, n) for n in SIZES]
curves = {name: {method: [at[name][method] for at in found] for method in row} for name, row in found[0].items()}
study.table(
    f"{study.shape.name}: error of the mean at {SIZES[-1]:,} points over {SEEDS} runs, and in brackets its order in n "
    f"from {SIZES[0]} points up. All but Monte Carlo use Sobol points.",
    [
        {"integrand": name} | {method: f"{e[-1]:.1e} ({rate(SIZES, e):.2f})" for method, e in row.items()}
        for name, row in curves.items()
    ],
)
with study.figure("error", columns=3) as panels:
    for axes, (name, row) in zip(panels, curves.items(), strict=True):
        for method, curve in row.items():
            axes.loglog(SIZES, curve, "o-", label=method)
        axes.set(title=name, xlabel="points", ylabel="error")
    panels[0].legend()

shapes = {study.shape.name: found[2]} | {name: errors(ff.read_domain(MESHES / name), SIZES[2]) for name in OTHER_SHAPES}
gains = {
    shape: {name: min(e["triangulation"], e["rejection"]) / e[OURS] for name, e in by_name.items()}
    for shape, by_name in shapes.items()
}
study.table(
    f"At {SIZES[2]:,} points, the error of the better of triangulation and rejection over the map's. Below 1 the map "
    "loses: a jump or a narrow peak in the integrand hides the cuts that it avoids, and rejection makes no error at "
    "edges that halve the bounding box, as the L's do.",
    [{"shape": shape} | row for shape, row in gains.items()],
)

smooth = curves["smooth"]
order, gain = rate(SIZES, smooth[OURS]), min(smooth["triangulation"][-1], smooth["rejection"][-1]) / smooth[OURS][-1]
slanted = min(row["smooth"] for shape, row in gains.items() if shape != "ell.geo")
worst = min(min(row.values()) for row in gains.values())
jump, square = rate(SIZES, curves["discontinuous"][OURS]), shapes["ell.geo"]["smooth"]
study.claim(order <= -1.1, f"On the smooth integrand the error falls at least as n^−1.1 (order {order:.2f})")
study.claim(gain >= 30, f"There it ends at least 30 times below the best other method (measured: {gain:.1f})")
study.claim(
    slanted >= 3, f"On it the map wins 3-fold on each shape with slanted or curved edges (least: {slanted:.1f})"
)
study.claim(square["triangulation"] >= 2 * square[OURS], "On the L it still halves the triangulation's error")
study.claim(abs(jump + 3 / 4) <= 0.1, f"A jump leaves the order −3/4 of any stratified rule (measured: {jump:.2f})")
study.claim(worst >= 1 / 5, f"Where a simple method wins, it is by at most 5 times (measured: {1 / worst:.1f})")
study.finish()
