"""The boundary follows stable Dirichlet data, and unstable data are refused.

Problem: under c = ∓x²/2 a disk stays an ellipse, whose axes are known. The upper sign is stable; the lower is not.
Method:  run `from_dirichlet` on finer and finer polygons, and with shorter and shorter smoothing lengths.
         On a shape with corners, check the law that c = −|x|² makes the centroid decay as e^(−2t).
Result:  stable data converge at second order. Unstable data are refused, unless a smoothing length is given.
"""

import numpy as np
from support.closed_forms import circle, squeezed_axes
from support.study import Study, rate

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError

study = Study(__file__, __doc__, shape="ell.geo")


def miss(corners: int, strength: float, smoothing: float | None = None) -> float | str:
    """How far the last boundary's vertices are from the exact ellipse, relative to its radius."""
    start, cells = ff.Domain(circle(corners)), corners**2 // 8
    try:
        path = ff.DomainPath.from_dirichlet(start, lambda t, p: -strength * p[:, 0] ** 2 / 2, 16, cells, smoothing)
    except ConvergenceError as error:
        return "refused" if "unstable" in str(error) else str(error)
    mesh = path.meshes[-1]
    return abs(
        np.linalg.norm(mesh.points[mesh.topology.boundary_vertices] / squeezed_axes(2, strength), axis=1) - 1
    ).max()


counts, lengths = (32, 64, 128) if study.quick else (32, 64, 128, 256), (0.8, 0.4, 0.2)
stable, unstable = ([miss(count, strength) for count in counts] for strength in (1, -1))
smoothed = [miss(128, -1, length) for length in lengths]
study.table(
    "The largest relative distance of the boundary at t = 1 from the exact ellipse, starting from a regular polygon.",
    [
        {"vertices": n, "c = −x²/2": good, "c = +x²/2": bad}
        for n, good, bad in zip(counts, stable, unstable, strict=True)
    ],
)
study.table(
    "The same for the unstable c = +x²/2 on 128 vertices, with smoothing.",
    [{"smoothing": length, "distance": error} for length, error in zip(lengths, smoothed, strict=True)],
)

start = ff.read_domain(study.shape)
focus, size = start.bounds[0], start.inner_frame.scale
path = ff.DomainPath.from_dirichlet(start, lambda t, p: -((p - focus) ** 2).sum(axis=1), cells=600)
offsets = np.array([mesh.centroid for mesh in path.meshes]) - focus
law = abs(offsets - offsets[0] * np.exp(-2 * path.times)[:, None]).max() / size
path.meshes[-1].to_meshio().write(study.file("rounded.vtu"))
if start.dim == 2:
    with study.figure("rounding") as ax:
        for step in (0, 1, 2, 4, 8, 16, -1):
            mesh = path.meshes[step]
            ax.plot(*mesh.points[mesh.topology.boundary].T, color=str(0.7 * path.times[step]), lw=1)
        ax.set(aspect="equal", title="c = −|x − a|²: the shape rounds and drifts to a")

study.claim(-rate(counts, stable) >= 1.8, f"Stable data converge at the rate {-rate(counts, stable):.2f}")
study.claim(unstable == ["refused"] * len(counts), "Unstable data are refused on every mesh")
study.claim(np.all(np.diff(smoothed) < 0), "With smoothing, the error falls with the length")
study.claim(law <= 2e-3, f"On {study.shape.name} the centroid obeys its law to {law:.1e} of the shape's size")
study.finish()
