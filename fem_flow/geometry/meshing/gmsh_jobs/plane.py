"""Triangles inside flat rings."""

from typing import Any

import gmsh
import numpy as np
import pygmsh

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.meshing.gmsh_jobs.session import cells_of_kind, grade, node_points, session

LINE, TRIANGLE, DELAUNAY, FRONTAL = 1, 2, 5, 6  # gmsh's codes for the cells and the algorithms
LONG_RING = 5_000  # edges: the time that gmsh takes to order a loop of lines grows as their square
MOST_TO_SMOOTH = 50_000  # vertices: smoothing takes a quarter of the time, and barely lifts the worst cells


def fill_rings(
    vertices: Floats, parts: list[list[Ints]], sizes: Floats, largest: float, grading: float, frontal: bool = True
) -> tuple[Floats, Ints, Ints]:
    """Points, triangles and the part of each, inside each part's flat rings. The given vertices come first.

    Edges stay whole. The size of cells is the least, over vertices, of size + grading × distance, up to `largest`.
    """
    with session(MeshSizeMax=largest, MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0) as geometry:
        gmsh.option.setNumber("Geometry.AutoCoherence", 0)
        gmsh.option.setNumber("Geometry.Tolerance", 1e-14)
        gmsh.option.setNumber("Mesh.Algorithm", FRONTAL if frontal else DELAUNAY)
        gmsh.option.setNumber("Mesh.Smoothing", int(len(vertices) <= MOST_TO_SMOOTH))
        points = [geometry.add_point(vertex) for vertex in vertices.tolist()]
        if max(len(ring) for rings in parts for ring in rings) > LONG_RING:
            _add_as_meshes(vertices, parts)
        else:
            _add_as_lines(geometry, points, parts)
        geometry.synchronize()
        grade(sizes, largest, grading)
        gmsh.model.mesh.generate(2)
        triangles = [cells_of_kind(TRIANGLE, part + 1) for part in range(len(parts))]
        owners = np.repeat(np.arange(len(parts)), list(map(len, triangles)))
        used = np.union1d(np.arange(len(vertices)), cells := np.concatenate(triangles))
        return node_points()[used, : vertices.shape[1]], np.searchsorted(used, cells), owners


def _add_as_lines(geometry: pygmsh.geo.Geometry, points: list[Any], parts: list[list[Ints]]) -> None:
    def line(tail: int, head: int) -> Any:
        edge = geometry.add_line(points[tail], points[head])
        gmsh.model.geo.mesh.setTransfiniteCurve(edge.dim_tag[1], 2)
        return edge

    for rings in parts:
        loops = [geometry.add_curve_loop(list(map(line, ring, np.roll(ring, -1), strict=True))) for ring in rings]
        geometry.add_plane_surface(loops[0], loops[1:])


def _add_as_meshes(vertices: Floats, parts: list[list[Ints]]) -> None:
    """Each ring as one curve that is meshed already. The geometry's points then serve only the size field."""
    gmsh.option.setNumber("Mesh.Renumber", 0)
    model, in_space = gmsh.model, np.pad(vertices, ((0, 0), (0, 3 - vertices.shape[1])))
    unplaced = np.ones(len(vertices), bool)  # rings may touch, and a node belongs to one curve

    def loop(ring: Ints) -> int:
        curve, new = model.addDiscreteEntity(1), np.unique(ring[unplaced[ring]])
        unplaced[new] = False
        model.mesh.addNodes(1, curve, new + 1, in_space[new].ravel())
        model.mesh.addElementsByType(curve, LINE, [], np.column_stack([ring, np.roll(ring, -1)]).ravel() + 1)
        return model.geo.addCurveLoop([curve])

    for rings in parts:
        model.geo.addPlaneSurface(list(map(loop, rings)))
