"""The Dacorogna–Moser map meets its tolerance.

Problem: take uniform points on a shape to a smooth density, and to one that jumps to zero.
Method:  the images have the density 1/(V det J), so a mean over 100,000 points gives the total variation distance from
         the wanted law. That is independent of the quadrature by which the map estimates it.
Result:  the distance is within the tolerance, and the map's own estimate is close to it.
"""

import numpy as np
from support.study import Study

import fem_flow as ff

study = Study(__file__, __doc__, shape="horseshoe.geo")
domain = ff.read_domain(study.shape).parts[0]
# The mean must be far more exact than the distances, which independent points would not make it.
x, many = ff.sample(domain, 100_000, rng=0), ff.sample(domain, 2**20, "sobol", rng=1)
centre = domain.inner_frame.to_inner(x[:1])


def bump(p: np.ndarray) -> np.ndarray:
    return np.exp(-30 * ((domain.inner_frame.to_inner(p) - centre) ** 2).sum(axis=1))


def stripes(p: np.ndarray) -> np.ndarray:
    return 1.0 * (np.sin(10 * domain.inner_frame.to_inner(p).sum(axis=1)) > 0)


rows = []
with study.figure("points", columns=2) as axes:
    for ax, density in zip(axes, (bump, stripes), strict=True):
        mean = density(many).mean()
        for tolerance in (0.02, 0.01, 0.005) if domain.dim == 2 else (0.1, 0.05):
            g = ff.density_map(domain, density, tolerance)
            y = g(x)
            measured = np.maximum(1 - density(y) / mean * np.linalg.det(g.jacobian(x)), 0).mean()
            row = {"density": density.__name__, "tolerance": tolerance, "cells": len(g.inner_mesh.cells)}
            rows.append(row | {"estimated": g.error, "measured": measured})
        ax.plot(*y[:10_000, :2].T, ".", ms=1)
        ax.set(aspect="equal", title=density.__name__)

study.table(
    f"Total variation distance between the law of the mapped points and the density, on {study.shape.name}.", rows
)
study.claim(all(row["measured"] <= row["tolerance"] for row in rows), "The measured distance is within the tolerance")
study.claim(all(abs(row["estimated"] / row["measured"] - 1) <= 0.08 for row in rows), "The estimate is within 8% of it")
study.finish()
