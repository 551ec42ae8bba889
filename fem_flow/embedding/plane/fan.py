"""A square and a star-shaped polygon, cut into fans of triangles with the same areas."""

import numpy as np

from fem_flow.geometry.mesh.cut import boundary_loop
from fem_flow.geometry.mesh.mesh import Mesh, determinants
from fem_flow.geometry.mesh.topology import Topology

QUARTERS = np.linspace(0, 1, 5)


def square_fans(star: Mesh) -> tuple[Mesh, Mesh]:
    """The square about the origin, and the outline of this mesh, as two positions of one fan about the origin."""
    loop = boundary_loop(star.topology)
    ring = star.points[np.append(loop, loop[0])]
    swept = np.append(0, determinants(np.stack([ring[:-1], ring[1:]], axis=1)).cumsum())
    swept /= swept[-1]
    nearest = abs(swept[:, None] - QUARTERS).argmin(axis=0)
    coincide = abs(swept[nearest] - QUARTERS) < 1e-13  # a corner beside a vertex would leave a flat triangle
    swept[nearest[coincide]] = QUARTERS[coincide]
    shares = np.union1d(swept, QUARTERS)[:-1]
    corners = np.array([1 - 1j, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) * np.sqrt(star.volume) / 2
    rim = np.arange(len(shares))
    topology = Topology(np.column_stack([np.full_like(rim, len(rim)), rim, np.roll(rim, -1)]))
    curves = (QUARTERS, corners), (swept, ring @ [1, 1j])
    square, polygon = (np.append(np.interp(shares, *curve), 0) for curve in curves)
    return Mesh(square.view(float).reshape(-1, 2), topology), Mesh(polygon.view(float).reshape(-1, 2), topology)
