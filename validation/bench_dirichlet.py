"""Solving and evaluating the Dirichlet problem, against scikit-fem alone.

Problem: evaluate a solution at 100,000 points, solve on one mesh, and solve on every mesh of a moving path.
Method:  the same meshes and elements for both, by processor time on one thread. Along the path, count how often the
         topology and the symbolic factorisation are built.
Result:  evaluation is at least 100 times as fast, and a path builds its patterns only where it remeshes.
"""

import os
from unittest import mock

import numpy as np
import skfem
from cvxopt import cholmod
from skfem.models.poisson import laplace
from support.study import Study, cpu_seconds
from threadpoolctl import threadpool_limits

import fem_flow as ff
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.poisson import Poisson

os.environ["FEM_FLOW_THREADS"] = "1"
threadpool_limits(1)
study = Study(__file__, __doc__, shape="horseshoe.geo")
POINTS, FINE = (1_024, 500) if study.quick else (100_000, 20_000)


def c(p: np.ndarray) -> np.ndarray:
    return np.exp(p[:, 0]) * np.sin(p[:, 1])


def their_solve(mesh: skfem.Mesh, element: skfem.Element) -> np.ndarray:
    basis = skfem.Basis(type(mesh)(mesh.p, mesh.t), element)
    return skfem.solve(*skfem.condense(laplace.assemble(basis), x=c(basis.doflocs.T), D=basis.get_dofs()))


def their_values(interpolator, points: np.ndarray, batch: int) -> np.ndarray:
    return np.concatenate([interpolator(points[start : start + batch].T) for start in range(0, len(points), batch)])


def compare(domain: ff.Domain, cells: int, order: int) -> dict:
    mesh, points = domain.inner_mesh(cells), domain.inner_frame.to_inner(ff.sample(domain, POINTS, rng=0))
    h = ff.solve_dirichlet(mesh, c, order)
    interpolator = h.basis.interpolator(np.array(h.dofs))
    # Its search costs points × candidates, so one call would take many gigabytes. It gets its fastest batch size.
    batch = min((16, 64, 256), key=lambda size: cpu_seconds(lambda: their_values(interpolator, points[:1024], size), 1))
    values = []
    theirs = cpu_seconds(lambda: values.append(their_values(interpolator, points, batch)), 1, warm_up=False)
    ours, gap = cpu_seconds(lambda: h(points), 5), abs(h(points) - values[0]).max()
    fresh = cpu_seconds(lambda: ff.solve_dirichlet(type(mesh).from_cells(mesh.points, mesh.cells), c, order))
    plain = cpu_seconds(lambda: their_solve(h.basis.mesh, h.basis.elem), 1, warm_up=False)
    row = {"dim": mesh.dim, "order": order, "cells": len(mesh.cells), "evaluate, ms": 1e3 * ours}
    row |= {"scikit-fem, ms": 1e3 * theirs, "ratio": theirs / ours, "difference": gap}
    return row | {"solve, ms": 1e3 * fresh, "scikit-fem's solve, ms": 1e3 * plain, "its ratio": plain / fresh}


shape, cube = ff.read_domain(study.shape), ff.Domain(skfem.MeshTet())
rows = [
    compare(shape, 2_000, 2),
    compare(shape, FINE, 1),
    compare(shape, FINE, min(3, 5 - shape.dim)),
    compare(cube, 4_000, 2),
]
study.table(
    f"Values at {POINTS:,} random points, and a whole solve from a bare mesh, on {study.shape.name} and a cube. "
    "scikit-fem's interpolator gets batches of the size that suits it best. Both have their search tables ready.",
    rows,
)
study.claim(all(row["difference"] <= 1e-10 for row in rows), "Both give the same values")
study.claim(all(row["ratio"] >= 100 for row in rows), "Evaluation is at least 100 times as fast")
least, most = (extreme(row["its ratio"] for row in rows) for extreme in (min, max))
study.claim(least > 1, f"A single solve is {least:.1f} to {most:.1f} times as fast, the least on a small mesh")


def wound(t: float) -> np.ndarray:
    """An ellipse under a twist that keeps area, strong enough to wear out several meshes."""
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    z = 1.5 * np.cos(angles) + 0.5j * np.sin(angles)
    z *= np.exp(1j * t * abs(z) ** 2)
    return np.column_stack([z.real, z.imag])


def along(path: ff.DomainPath) -> None:
    for segment in path.inner_segments:
        space = LagrangeSpace(segment.topology, 2)
        poisson = Poisson(space, space.boundary_dofs)
        for mesh in map(segment.mesh, range(segment.steps + 1)):
            poisson.factor(mesh)
            poisson.solve(c(space.node_points(mesh)[space.boundary_dofs]))


path, rows = ff.DomainPath.from_boundary(wound, steps=8 if study.quick else 64, cells=200 if study.quick else None), []
for order in (1, 2, 3):
    with (
        mock.patch.object(cholmod, "symbolic", wraps=cholmod.symbolic) as symbolic,
        mock.patch.object(cholmod, "numeric", wraps=cholmod.numeric) as numeric,
    ):
        seconds = cpu_seconds(lambda order=order: ff.potential_map(path, order=order), 1, warm_up=False)
    rows.append({"order": order, "symbolic": symbolic.call_count, "numeric": numeric.call_count, "seconds": seconds})
topologies = len({id(mesh.topology) for mesh in path.meshes})
study.table(
    f"Factorisations made by `potential_map` along {len(path.meshes)} meshes, "
    f"with {len(path.inner_segments) - 1} remeshings.",
    rows,
)
meshes = [segment.mesh(step).to_skfem() for segment in path.inner_segments for step in range(segment.steps + 1)]
plain = cpu_seconds(lambda: [their_solve(mesh, skfem.ElementTriP2()) for mesh in meshes], 1, warm_up=False)
ratio = plain / cpu_seconds(lambda: along(path), 1)
study.claim(topologies == len(path.inner_segments), f"The meshes share {topologies} topologies, one for each meshing")
study.claim(
    all(row["symbolic"] == len(path.inner_segments) for row in rows), "There is one symbolic factorisation for each"
)
study.claim(ratio >= 2, f"Quadratic solves along the path are {ratio:.1f} times as fast as scikit-fem's on each mesh")
study.finish()
