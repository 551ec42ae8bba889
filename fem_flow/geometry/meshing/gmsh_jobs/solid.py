"""Tetrahedra inside a closed surface."""

import gmsh
import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.meshing.gmsh_jobs.session import cells_of_kind, grade, node_points, session, set_options

# gmsh's codes for cells and for algorithms.
TRIANGLE, TETRAHEDRON = 2, 4
BOUNDARY_ONLY = 3
SERIAL_DELAUNAY = 1  # the default, a parallel one, sets few points under a fine surface, and leaves poorer cells


def fill_surface(
    vertices: Floats, shells: list[Ints], sizes: Floats, largest: float | None, grading: float
) -> tuple[Floats, Ints]:
    """New points, and tetrahedra on the vertices and those, between an outer shell and its cavities, which stay.

    Sizes are as in `fill_rings`. With no `largest`, nothing is refined or improved, and cavities are filled too.
    """
    with session(MeshSizeExtendFromBoundary=0, MeshSizeFromPoints=0, Renumber=0, AngleToleranceFacetOverlap=0):
        # pygmsh has no way to give a surface by its triangles.
        surfaces = [gmsh.model.addDiscreteEntity(2) for _ in shells]
        gmsh.model.mesh.addNodes(2, surfaces[0], np.arange(len(vertices)) + 1, vertices.ravel())
        for surface, faces in zip(surfaces, shells, strict=True):
            gmsh.model.mesh.addElementsByType(surface, TRIANGLE, [], faces.ravel() + 1)
        gmsh.model.geo.addVolume([gmsh.model.geo.addSurfaceLoop([surface]) for surface in surfaces])
        gmsh.model.geo.synchronize()
        if largest is None:
            set_options(Algorithm3D=BOUNDARY_ONLY, Optimize=0)
        else:
            set_options(Algorithm3D=SERIAL_DELAUNAY, MeshSizeMax=largest, Optimize=1, OptimizeNetgen=1)
            for vertex in vertices.tolist():  # the size field measures from points of the model
                gmsh.model.geo.addPoint(*vertex)
            gmsh.model.geo.synchronize()
            grade(sizes, largest, grading)
        gmsh.model.mesh.generate(3)
        return node_points()[len(vertices) :], cells_of_kind(TETRAHEDRON)
