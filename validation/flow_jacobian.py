"""det J stays at 1 along the flow, and the stretch stays under bound (3).

Problem: the paper has det ∇Φ = 1 at all times, and a stretch of at most e^(Lt) either way, with L = sup ‖∇v‖.
Method:  integrate the variational equation for three potential flows and one analytic field, at 2,048 points.
Result:  det J is 1 to the integrator's accuracy, and the bound holds. Where the flow slides along a polygon that stands
         for a curve, the polygon's slight corners add stretch and error in the cells at the rim.
"""

import numpy as np
from support.closed_forms import TurningEllipsoid, circle, exponential_flow, squeezed_axes
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__)
INNER = 0.97
ring, ellipse = circle(256), TurningEllipsoid(2)


def rolls(t: float, p: np.ndarray) -> np.ndarray:
    return np.sin(2 * np.roll(p, 1, axis=1)) / 2


paths = {
    "squeezed disk": ff.DomainPath.from_dirichlet(ff.Domain(ring), lambda t, p: -(p[:, 0] ** 2) / 2),
    "turning ellipse": ff.DomainPath.from_boundary(lambda t: ellipse.vessel(ring, t)),
    "h = eˣ cos(y)/4": ff.DomainPath.from_boundary(lambda t: exponential_flow(ring, t)),
}
maps = {name: ff.potential_map(path, order=2) for name, path in paths.items()}
maps["sine field, 5D"] = ff.field_map(rolls, ff.Ball(np.zeros(5), 1))
exact = {
    "squeezed disk": squeezed_axes(2).max(),
    "turning ellipse": np.linalg.norm(ellipse.flow(1), 2),
    "h = eˣ cos(y)/4": 1 / (1 - np.e / 4),  # on the axis, at x = 1
}

times, along, rows = (0.25, 0.5, 0.75, 1.0), [], []
with study.figure("stretch") as ax:
    for name, g in maps.items():
        x, report = ff.sample(g.reference, 2_048, rng=0), g.regularity
        jacobians = np.array([g.jacobian(x, t) for t in times])
        misses = abs(np.linalg.det(jacobians) - 1).max(axis=1)
        inner = g.jacobian(INNER * x)
        along.append({"flow": name} | {f"t = {t:g}": miss for t, miss in zip(times, misses, strict=True)})
        along[-1]["t = 1, inner"] = abs(np.linalg.det(inner) - 1).max()
        measured = {"flow": name, "exact": exact.get(name), "‖J‖, inner": np.linalg.norm(inner, 2, axis=(1, 2)).max()}
        measured |= {"‖J‖": report.stretch, "‖J⁻¹‖": report.inverse_stretch}
        rows.append(
            measured | {"exp ∫ max ‖∇v‖": report.gronwall, "L": report.gradient_norm, "e^L": report.paper_bound}
        )
        (line,) = ax.semilogy(
            [0, *times], [1, *np.linalg.norm(jacobians, 2, axis=(2, 3)).max(axis=1)], "o-", label=name
        )
        ax.semilogy([0, 1], [1, report.paper_bound], ":", color=line.get_color())
    ax.set(xlabel="t", ylabel="largest stretch; dotted, bound (3)")
    ax.legend()

study.table(
    "The largest |det J − 1| at 2,048 points. Potential flows are of order 2, from 256-gons, with default settings. "
    f"The inner points are those points times {INNER}, which leaves out the cells at the rim.",
    along,
)
study.table(
    "The largest stretch at 2,048 points, beside the exact Lipschitz constant and bound (3). ‖∇v‖ is the largest in "
    "any cell, or on the points' paths for the analytic field, so the last three columns are estimates.",
    rows,
)
study.claim(all(row[f"t = {t:g}"] <= 5e-3 for row in along for t in times), "det J is within 5e-3 of 1 all along")
study.claim(all(row["t = 1, inner"] <= 1e-4 for row in along), "At the inner points it is within 1e-4")
study.claim(
    all(max(row["‖J‖"], row["‖J⁻¹‖"]) <= 1.001 * row["exp ∫ max ‖∇v‖"] <= 1.002 * row["e^L"] for row in rows),
    "The stretch of the map and of its inverse is under both forms of bound (3)",
)
study.claim(
    all(abs(row["‖J‖, inner"] / row["exact"] - 1) <= 0.1 for row in rows if row["exact"]),
    "The inner stretch is within 10% of the exact Lipschitz constant",
)
study.finish()
