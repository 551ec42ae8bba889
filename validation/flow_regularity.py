"""The velocity is Lipschitz on a smooth domain, and not at a re-entrant corner.

Problem: bound (3) needs a bounded ‖∇v‖. At a corner of angle ω > π, h is like r^(π/ω), so ‖∇v‖ is like r^(π/ω − 2).
Method:  turn an ellipse and a polygon rigidly. On the ellipse take `g.regularity` on finer and finer meshes, and on the
         polygon take ∇v of `g.potential` at points that approach its widest corner.
Result:  it converges to the exact value on the ellipse, and at the corner it grows at the predicted rate.
"""

import numpy as np
from support.closed_forms import TurningEllipsoid, circle
from support.study import Study, rate

import fem_flow as ff

study = Study(__file__, __doc__)
ellipse, duration = TurningEllipsoid(2), 1e-3  # the vessels barely move, so that every time has the same mesh
exact = np.linalg.norm(ellipse.strain, 2)
# An L with arms of unequal length. With equal ones, symmetry would cancel the leading singularity.
ELL, PREDICTED = np.array([(-1, -1), (2, -1), (2, 0), (0, 0), (0, 1), (-1, 1)]), 2 / 3 - 2


def turning(outline: np.ndarray, cells: int) -> ff.PotentialMap:
    return ff.potential_map(
        ff.DomainPath.from_boundary(lambda t: ellipse.vessel(outline / ellipse.axes, duration * t), 2, cells)
    )


rows = []
for cells in (500, 2_000, 8_000) if study.quick else (500, 2_000, 8_000, 32_000):
    g, distance = turning(circle(int(2.6 * np.sqrt(cells))) * ellipse.axes, cells), 6 * cells**-0.5
    measured = g.regularity.gradient_norm / duration
    near = np.linalg.norm(turning(ELL, cells).potential(0).hessian([-distance, -distance])[0], 2) / duration
    row = {"cells": len(g.mesh.cells), "ellipse: ‖∇v‖": measured, "its error": abs(measured / exact - 1)}
    rows.append(row | {"from the corner": distance * 2**0.5, "‖∇v‖ there": near})

study.table(
    f"The largest ‖∇v‖ clear of the rim of a turning ellipse, where it is exactly {exact:.4f}, and ‖∇v‖ on the "
    "bisector of the re-entrant corner of a turning L. The ellipse is a polygon that is refined with the mesh.",
    rows,
)
cells, errors, distances, norms = ([row[name] for row in rows] for name in ("cells", "its error", *list(rows[0])[-2:]))
with study.figure("gradient_norm", columns=2) as (left, right):
    left.loglog(cells, errors, "o-")
    left.set(xlabel="cells", ylabel="relative error of ‖∇v‖ on the ellipse")
    right.loglog(distances, norms, "o-", label="measured", base=2)
    right.plot(distances, norms[-1] * (np.array(distances) / distances[-1]) ** PREDICTED, "k:", label="predicted rate")
    right.set(xlabel="distance from the corner", ylabel="‖∇v‖")
    right.legend()

falling, steep = -2 * rate(cells, errors), rate(distances[-2:], norms[-2:])
study.claim(
    errors[-1] <= 1e-3 and falling >= 1,
    f"On the ellipse ‖∇v‖ converges to its exact value, at the rate {falling:.1f} and to within {errors[-1]:.0e}",
)
study.claim(abs(steep - PREDICTED) <= 0.2, f"At the corner the exponent is {steep:.2f}, against {PREDICTED:.2f}")
study.finish()
