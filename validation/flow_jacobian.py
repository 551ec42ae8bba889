"""det J stays at 1 along the flow, and the stretch stays under bound (3).

Problem: the paper has det ∇Φ = 1 at all times, and a stretch of at most e^(Lt) either way, with L = sup ‖∇v‖.
Method:  take the Jacobians of three potential flows and one analytic field, at 2,048 points.
Result:  det J is 1, to round-off for the potential flows, and the bound holds.
"""

import numpy as np
from support.closed_forms import TurningEllipsoid, circle, exponential_flow, squeezed_axes
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__)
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
        along.append({"flow": name} | {f"t = {t:g}": miss for t, miss in zip(times, misses, strict=True)})
        measured = {"flow": name, "exact": exact.get(name)}
        measured |= {"‖J‖": report.stretch, "‖J⁻¹‖": report.inverse_stretch}
        rows.append(
            measured | {"exp ∫ max ‖∇v‖": report.gronwall, "L": report.gradient_norm, "e^L": report.paper_bound}
        )
        inner = np.array([g.jacobian(0.8 * x, t) for t in times])  # clear of the rim, as the bound is
        (line,) = ax.semilogy([0, *times], [1, *np.linalg.norm(inner, 2, axis=(2, 3)).max(axis=1)], "o-", label=name)
        ax.semilogy([0, 1], [1, report.paper_bound], ":", color=line.get_color())
    ax.set(xlabel="t", ylabel="largest stretch clear of the rim; dotted, bound (3)")
    ax.legend()

study.table(
    "The largest |det J − 1| at 2,048 points. Potential flows are of order 2, from 256-gons, with default settings.",
    along,
)
study.table(
    "The largest stretch at 2,048 points, beside the exact Lipschitz constant and bound (3). Cells at the rim are "
    "left out, and the analytic field is seen only on the points' paths, so the last three columns are estimates.",
    rows,
)
study.claim(
    all(row[f"t = {t:g}"] <= 1e-9 for row in along[:-1] for t in times), "A potential flow has det J = 1 ± 1e-9"
)
study.claim(all(along[-1][f"t = {t:g}"] <= 1e-6 for t in times), "The analytic flow has det J = 1 ± 1e-6")
study.claim(
    all(max(row["‖J‖"], row["‖J⁻¹‖"]) <= 1.01 * row["exp ∫ max ‖∇v‖"] <= 1.011 * row["e^L"] for row in rows),
    "The stretch of the map and of its inverse is under both forms of bound (3), to 1% for the jumps at faces",
)
study.claim(
    all(abs(row["‖J‖"] / row["exact"] - 1) <= 0.01 for row in rows[:2]),
    "For the two linear flows, the stretch is within 1% of the exact Lipschitz constant",
)
study.finish()
