"""The Dirichlet problem converges at the optimal rates.

Problem: Δh = 0 with the solution h = eˣ sin(y) in 2D and h = e^(√2 x) sin(y) cos(z) in 3D.
Method:  solve (6) on uniformly refined meshes of a shape and of a cube, and integrate the errors with scikit-fem.
         Solve (7) too, for data c = h + b, where the bubble b is zero on the boundary.
Result:  order k has the rates k + 1 in L² and k in H¹, and (6) and (7) agree.
"""

import numpy as np
import skfem
from support.study import Study, rate

import fem_flow as ff

study = Study(__file__, __doc__, shape="star.geo")


def exact(p: np.ndarray) -> np.ndarray:
    if p.shape[-1] == 2:
        return np.exp(p[..., 0]) * np.sin(p[..., 1])
    return np.exp(np.sqrt(2) * p[..., 0]) * np.sin(p[..., 1]) * np.cos(p[..., 2])


def errors(h) -> tuple[float, float]:
    """In L² and in the H¹ seminorm. A complex step differentiates the exact solution."""
    basis = skfem.CellBasis(h.basis.mesh, h.basis.elem, intorder=2 * h.order + 2)
    found, points = basis.interpolate(np.array(h.dofs)), np.moveaxis(np.asarray(basis.global_coordinates()), 0, -1)
    slopes = np.array([exact(points + 1e-30j * way).imag / 1e-30 for way in np.eye(h.mesh.dim)])
    squares = (np.asarray(found) - exact(points)) ** 2, ((found.grad - slopes) ** 2).sum(axis=0)
    return tuple(float(np.sqrt((square * basis.dx).sum())) for square in squares)


def unit_cube(dim: int, cells: int) -> skfem.Mesh:
    return (skfem.MeshTri if dim == 2 else skfem.MeshTet).init_tensor(*[np.linspace(0, 1, cells + 1)] * dim)


def bubbled(p: np.ndarray) -> np.ndarray:
    return exact(p) + np.sin(np.pi * p).prod(axis=1)


def bubble_laplacian(p: np.ndarray) -> np.ndarray:
    return -p.shape[1] * np.pi**2 * np.sin(np.pi * p).prod(axis=1)


coarse = ff.read_domain(study.shape).mesh(100).to_skfem()
families = {
    study.shape.name: [coarse.refined(level) for level in range(1, 4)]
    if coarse.dim() == 2
    else [coarse, coarse.refined()],
    "cube": [unit_cube(3, cells) for cells in (4, 8, 16)],
}
rows = []
with study.figure("errors", columns=2) as axes:
    for name, meshes in families.items():
        dim, sizes = meshes[0].dim(), 0.5 ** np.arange(len(meshes))
        for order in (1, 2, 3) if dim == 2 else (1, 2):
            l2, h1 = np.transpose([errors(ff.solve_dirichlet(mesh, exact, order)) for mesh in meshes])
            l2_rate, h1_rate = rate(sizes[-2:], l2[-2:]), rate(sizes[-2:], h1[-2:])
            finest = {"mesh": name, "dim": dim, "order": order, "cells": meshes[-1].nelements}
            rows.append(finest | {"L² error": l2[-1], "L² rate": l2_rate, "H¹ error": h1[-1], "H¹ rate": h1_rate})
            for ax, values, norm in zip(axes, (l2, h1), ("L²", "H¹"), strict=True):
                ax.loglog(sizes, values, "o-", label=f"{dim}D, order {order}", base=2)
                ax.set(xlabel="relative mesh size", ylabel=f"{norm} error")
    axes[0].legend(loc="lower right", fontsize="small")
study.table("Errors of (6) on the finest mesh, and rates over the last halving of the mesh size.", rows)
study.claim(all(row["L² rate"] >= row["order"] + 0.85 for row in rows), "The L² rate is at least k + 1 − 0.15")
study.claim(all(row["H¹ rate"] >= row["order"] - 0.15 for row in rows), "The H¹ rate is at least k − 0.15")

rows = []
for dim, order in ((2, 1), (2, 2), (2, 3), (3, 1), (3, 2)):
    weak, given = [], []
    for cells in (16, 32) if dim == 2 else (5, 10):
        mesh = unit_cube(dim, cells)
        direct = ff.solve_dirichlet(mesh, bubbled, order)
        for gaps, laplacian in ((weak, None), (given, bubble_laplacian)):
            gaps.append(abs(ff.solve_dirichlet(mesh, bubbled, order, "lifting", laplacian).dofs - direct.dofs).max())
    rows.append({"dim": dim, "order": order, "weak Δc": weak[1], "exact Δc": given[1], "rate": rate([2, 1], given)})
direct.to_meshio().write(study.file("cube.vtu"))
study.table(
    "The largest nodal difference between (6) and the lifting (7), on the unit square in 32² squares and the cube in "
    "10³ cubes. The rate, from a mesh half as fine, is that of the lifting with the exact Laplacian.",
    rows,
)
study.claim(all(row["weak Δc"] <= 1e-11 for row in rows), "With the weak Laplacian, (6) and (7) agree to round-off")
study.claim(all(row["rate"] >= row["order"] + 0.7 for row in rows), "With the exact one, they converge to each other")
study.finish()
