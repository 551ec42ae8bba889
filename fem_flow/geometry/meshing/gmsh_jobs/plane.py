"""Triangles inside flat rings."""

from typing import Any

import gmsh
import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.meshing.gmsh_jobs.session import cells_of_kind, grade, session

TRIANGLE, FRONTAL_DELAUNAY = 2, 6  # gmsh's codes for the cell and the algorithm


def fill_rings(
    vertices: Floats, parts: list[list[Ints]], sizes: Floats, largest: float, grading: float
) -> tuple[Floats, Ints, Ints]:
    """Points, triangles and the part of each, inside each part's flat rings. The given vertices come first.

    Edges stay whole. The size of cells is the least, over vertices, of size + grading × distance, up to `largest`.
    """
    with session(MeshSizeMax=largest, MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0) as geometry:
        gmsh.option.setNumber("Geometry.AutoCoherence", 0)
        gmsh.option.setNumber("Geometry.Tolerance", 1e-14)
        points = [geometry.add_point(vertex) for vertex in vertices.tolist()]

        def line(tail: int, head: int) -> Any:
            edge = geometry.add_line(points[tail], points[head])
            geometry.set_transfinite_curve(edge, 2, "Progression", 1.0)
            return edge

        for rings in parts:
            loops = [geometry.add_curve_loop(list(map(line, ring, np.roll(ring, -1)))) for ring in rings]
            geometry.add_plane_surface(loops[0], loops[1:])
        grade(sizes, largest, grading)
        mesh = geometry.generate_mesh(dim=2, algorithm=FRONTAL_DELAUNAY)
        triangles = [cells_of_kind(TRIANGLE, part + 1) for part in range(len(parts))]
        owners = np.repeat(np.arange(len(parts)), list(map(len, triangles)))
        return mesh.points[:, : vertices.shape[1]], np.concatenate(triangles), owners
