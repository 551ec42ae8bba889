"""The velocity is Lipschitz on a smooth domain, and not at a re-entrant corner.

Problem: bound (3) needs a bounded ‖∇v‖. At a corner of angle ω > π, h is like r^(π/ω), so ‖∇v‖ is like r^(π/ω − 2).
Method:  turn an ellipse and a polygon rigidly, and take the largest ‖∇v‖ of the order-2 flow on finer and finer meshes.
Result:  it settles on the ellipse, and on the polygon it grows as the mesh size to the power π/ω − 2.
"""

import numpy as np
import shapely
from support.closed_forms import TurningEllipsoid, circle
from support.study import Study, rate

import fem_flow as ff
from fem_flow.geometry.boundary.rings import enclosed

study = Study(__file__, __doc__, shape="ell.geo")
ellipse, duration = TurningEllipsoid(2), 1e-3  # the vessels barely move, so that every time has the same mesh

vertices, edges = ff.read_domain(study.shape).parts[0].inner_boundary
if vertices.shape[1] != 2:
    raise SystemExit("This study needs a plane shape.")
ring = shapely.get_coordinates(shapely.orient_polygons(enclosed(vertices, edges)[0]).exterior)[:-1]
sides = (np.roll(ring, -1, axis=0) - ring) @ [1, 1j]
widest = np.pi - np.angle(sides / np.roll(sides, 1)).min()
predicted = np.pi / widest - 2


def largest_gradient(outline: np.ndarray, cells: int) -> tuple[int, float]:
    """The number of cells, and the largest ‖∇v‖ for the ellipse's rate of spin."""
    path = ff.DomainPath.from_boundary(lambda t: ellipse.vessel(outline / ellipse.axes, duration * t), 2, cells)
    return len(path.meshes[0].cells), ff.potential_map(path, order=2).regularity.gradient_norm / duration


rows, counts = [], 500 * 4 ** np.arange(4)
for cells in counts:
    smooth, cornered = circle(int(2.6 * np.sqrt(cells))) * ellipse.axes, ring
    (used, bounded), (also_used, growing) = largest_gradient(smooth, int(cells)), largest_gradient(cornered, int(cells))
    rows.append(
        {"ellipse: cells": used, "ellipse: ‖∇v‖": bounded, "polygon: cells": also_used, "polygon: ‖∇v‖": growing}
    )

sizes = counts**-0.5
flat, steep = (rate(sizes, [row[f"{name}: ‖∇v‖"] for row in rows]) for name in ("ellipse", "polygon"))
study.table(
    f"The largest ‖∇v‖ in any cell, in a turning ellipse, where it is exactly {np.linalg.norm(ellipse.strain, 2):.3f}, "
    f"and in {study.shape.name}, whose widest corner has ω = {np.degrees(widest):.0f}°. The ellipse is a polygon that "
    "is refined with the mesh, whose own slight corners keep the maximum above the exact value.",
    rows,
)
with study.figure("gradient_norm") as ax:
    for name in ("ellipse", "polygon"):
        ax.loglog(sizes, [row[f"{name}: ‖∇v‖"] for row in rows], "o-", label=name, base=2)
    ax.plot(sizes, rows[0]["polygon: ‖∇v‖"] * (sizes / sizes[0]) ** predicted, "k:", label="predicted rate")
    ax.set(xlabel="mesh size", ylabel="largest ‖∇v‖")
    ax.legend()

study.claim(abs(flat) <= 0.15, f"On the ellipse ‖∇v‖ stays bounded: its fitted exponent is {flat:+.2f}")
study.claim(
    abs(steep - predicted) <= 0.15, f"At the corner the exponent is {steep:.2f}, against π/ω − 2 = {predicted:.2f}"
)
study.finish()
