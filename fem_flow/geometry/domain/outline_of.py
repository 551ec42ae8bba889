"""A convex body in the plane or in space as a Domain, to be meshed or drawn."""

from itertools import product

import numpy as np
from scipy.spatial import ConvexHull

from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.bodies.halfspaces import corners
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain

ROUND = {2: 128, 3: 600}  # vertices on a circle and on a sphere: enough to look round
GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def as_domain(body: Body) -> Domain:
    """A Ball becomes an inscribed polygon or polyhedron."""
    if isinstance(body, Domain):
        return body
    if body.dim not in ROUND:
        raise InputError(f"Only a body in 2D or 3D can be meshed or drawn, and this one is in {body.dim}D.")
    if isinstance(body, Ball):
        steps = np.arange(count := ROUND[body.dim])
        heights = 0 * steps if body.dim == 2 else (2 * steps + 1) / count - 1
        turned = np.sqrt(1 - heights**2) * np.exp(1j * steps * (2 * np.pi / count if body.dim == 2 else GOLDEN_ANGLE))
        points = body.center + body.radius * np.column_stack([turned.real, turned.imag, heights])[:, : body.dim]
    elif isinstance(body, Polytope):
        points = body.inner_frame.to_user(corners(*body.faces))
    else:
        points = np.array(list(product(*body.bounds.T)))
    hull = ConvexHull(points)
    return Domain(points[hull.vertices] if body.dim == 2 else (points, hull.simplices))
