"""Dirichlet data alone does not give the normal velocity in (4).

Problem: on the unit disk, let f = ∇c with c = r⁴ cos 2θ. Then f·n = 4 cos 2θ meets (5). The paper's h, with h = c on
         the boundary, is r² cos 2θ: it has f's tangential part, but only half of its normal part.
Method:  solve (6) with that c, and with the traces that this package finds from f·n by the Neumann problem, at orders 1
         and 2. Measure ∇h·n − f·n on the boundary.
Result:  the paper's data stay 50% off under refinement, and ours converge.
"""

import numpy as np
from support.closed_forms import circle
from support.study import Study, rate, rms

import fem_flow as ff
from fem_flow.geometry.mesh.facets import facet_normals

study = Study(__file__, __doc__)


def c(p: np.ndarray) -> np.ndarray:
    return p[:, 0] ** 4 - p[:, 1] ** 4


def f(p: np.ndarray) -> np.ndarray:
    return 4 * p**3 * [1, -1]


rows, counts = [], (32, 64, 128, 256)
for count in counts:
    disk = ff.Domain(circle(count))
    mesh = disk.mesh(count**2 // 6)
    middles, normals = (
        mesh.points[mesh.topology.boundary].mean(axis=1),
        facet_normals(mesh.points, mesh.topology.boundary),
    )
    units = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    solutions = {"h = c, as in the paper": ff.solve_dirichlet(mesh, c, 2)}
    for order in (1, 2):
        trace = ff.solve_neumann(mesh, lambda p, n: (f(p) * n).sum(axis=1), order)
        solutions[f"our trace, order {order}"] = ff.solve_dirichlet(mesh, trace, order)
    wanted = (f(middles) * units).sum(axis=1)
    speeds = {name: (h.gradient(middles) * units).sum(axis=1) for name, h in solutions.items()}
    rows.append(
        {"cells": len(mesh.cells)} | {name: rms(speed - wanted) / rms(wanted) for name, speed in speeds.items()}
    )

study.table(
    "Relative RMS error of ∇h·n against f·n at the middles of the boundary edges, where h solves (6) on the unit disk "
    "with each kind of data, and f = ∇(r⁴ cos 2θ).",
    rows,
)
with study.figure("normal_velocity") as ax:
    angles = np.arctan2(middles[:, 1], middles[:, 0])
    order = angles.argsort()
    ax.plot(angles[order], wanted[order], "k", lw=5, alpha=0.2, label="f·n")
    for name, speed in speeds.items():
        ax.plot(angles[order], speed[order], lw=1, label=name)
    ax.set(xlabel="θ", ylabel="normal velocity", ylim=(-4.5, 8))
    ax.legend(loc="upper right")

paper, *ours = ([row[name] for row in rows] for name in solutions)
rates = [-rate(counts, errors) for errors in ours]
study.claim(abs(paper[-1] - 0.5) <= 0.01, "The paper's data miss the normal velocity by half, as the closed form says")
study.claim(rates[0] >= 0.9 and rates[1] >= 1.8, f"Our data converge to it, at rates {rates[0]:.2f} and {rates[1]:.2f}")
study.finish()
