"""The only module that touches TetGen. It runs in the child process, since TetGen prints and cannot be interrupted."""

import numpy as np
from tetgen import TetGen

from fem_flow.core.arrays import Floats, Ints

RADIUS_OVER_EDGE = 3  # a cell is split above this ratio. Below it, splitting adds cells and makes the slivers flatter


def fill_surface(vertices: Floats, faces: Ints, largest_volume: float) -> tuple[Floats, Ints]:
    """New points, and tetrahedra on the vertices and those, inside a surface that stays whole. Cavities are filled."""
    # Fill the surface (p), leave it whole (Y), keep the numbers of its vertices (J), be quiet (Q).
    switches = f"pYJQq{RADIUS_OVER_EDGE}/0a{largest_volume:.30f}"
    points, cells, *_ = TetGen(vertices, faces.astype(np.int32)).tetrahedralize(switches=switches)
    return np.array(points[len(vertices) :]), np.array(cells, np.int64)
