"""The flow in 3D converges to closed forms.

Problem: an ellipsoid that turns about a skew axis, and a ball squeezed by the Dirichlet data c = −x²/2.
Method:  `from_boundary` and `from_dirichlet` on ever finer polyhedra, and the images of 2,000 inner points.
Result:  order 1 converges at first order and order 2 at second order, both with det J = 1 to round-off.
"""

import numpy as np
from support.closed_forms import TurningEllipsoid, in_ball, sphere, squeezed_axes
from support.study import Study, rate, rms

import fem_flow as ff

study = Study(__file__, __doc__)
ellipsoid, ball, steps = TurningEllipsoid(3), in_ball(3, 0.85), 6


def turning(vertices: np.ndarray, faces: np.ndarray, cells: int) -> tuple:
    path = ff.DomainPath.from_boundary(lambda t: (ellipsoid.vessel(vertices, t), faces), steps, cells)
    return path, ball * ellipsoid.axes, ellipsoid.flow(1)


def squeezed(vertices: np.ndarray, faces: np.ndarray, cells: int) -> tuple:
    path = ff.DomainPath.from_dirichlet(ff.Domain((vertices, faces)), lambda t, p: -(p[:, 0] ** 2) / 2, steps, cells)
    return path, ball, np.diag(squeezed_axes(3))


rows = []
for problem in (turning, squeezed):
    own = []
    for subdivisions, cells in ((2, 190), (3, 1_500), (4, 12_000))[: 2 if study.quick else None]:
        vertices, faces = sphere(subdivisions)
        path, x, exact = problem(vertices, faces, cells)
        row = {"problem": problem.__name__, "faces": len(faces), "cells": len(path.meshes[0].cells)}
        for order in (1, 2):
            g = ff.potential_map(path, order=order)
            row[f"error, order {order}"] = rms(g(x) - x @ exact.T)
            row[f"det J − 1, order {order}"] = rms(np.linalg.det(g.jacobian(x)) - 1)
        own.append(row)
    mesh = path.meshes[-1]
    origins = {"origin": g.inverse(mesh.points)}
    mesh.to_meshio(point_data=origins).write(study.file(f"{problem.__name__}.vtu"))
    sizes = [row["cells"] ** (-1 / 3) for row in own]
    first, second = (rate(sizes, [row[f"error, order {order}"] for row in own]) for order in (1, 2))
    study.claim(
        first >= 0.8 and second >= 1.8, f"The {problem.__name__} solid has the rates {first:.2f} and {second:.2f}"
    )
    rows += own

study.table(
    f"RMS errors of the map and of det J at 2,000 points, in {steps} steps. Rates are against cells^(−1/3).", rows
)
study.claim(
    all(row[f"det J − 1, order {order}"] <= 1e-10 for row in rows for order in (1, 2)),
    "Both have det J = 1 to round-off",
)
study.finish()
