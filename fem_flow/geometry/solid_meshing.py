"""Tetrahedral meshes of solids."""

import numpy as np

from fem_flow.core.errors import MeshingError
from fem_flow.geometry.boundary import Boundary, facet_sizes
from fem_flow.geometry.gmsh_process import call_gmsh
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.surface import half_edges
from fem_flow.geometry.surface_remeshing import well_shaped

DEFAULT_CELLS = 4_000
CELLS_PER_CUBE = 5.0  # the number of gmsh's cells in a cube whose side is the mesh size
GRADING = 0.7


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    """About `cells` tetrahedra, or more if the surface calls for them."""
    return mesh_by_size(boundary, np.cbrt(CELLS_PER_CUBE * boundary.part_volumes.sum() / (cells or DEFAULT_CELLS)))


def mesh_by_size(boundary: Boundary, size: float, keep: bool = False) -> Mesh:
    """Tetrahedra with edges up to `size`, graded down to the surface's. `keep` leaves its faces whole."""
    return _filled(boundary if keep else well_shaped(boundary, size), size)


def decomposed(boundary: Boundary) -> Mesh:
    """Tetrahedra of any shape, with as few new vertices as the surface allows."""
    return _filled(boundary, None)


def _filled(boundary: Boundary, size: float | None) -> Mesh:
    """The vertices of the boundary come first."""
    points, cells, count = [boundary.vertices], [], len(boundary.vertices)
    for number, volume in enumerate(boundary.part_volumes):
        rows = boundary.owners[boundary.shells] == number
        used, faces = np.unique(boundary.facets[rows], return_inverse=True)
        vertices, edges = boundary.vertices[used], half_edges(faces)
        sizes = np.bincount(edges[:, 0], facet_sizes(vertices, edges)) / np.bincount(edges[:, 0])
        seconds = 60 + 1e-2 * len(faces) + (1e-2 * volume / size**3 if size else 0)
        shells = np.split(faces, np.flatnonzero(np.diff(boundary.shells[rows])) + 1)
        inner, tetrahedra = call_gmsh("fill_surface", vertices, shells, sizes, size, GRADING, seconds=seconds)
        if len(shells) > 1 and size is None:
            from fem_flow.geometry.region import Region  # importing a domain needs no numba

            centres = np.concatenate([vertices, inner])[tetrahedra].mean(axis=1)
            tetrahedra = tetrahedra[Region(vertices, faces).contains(centres)]
        points.append(inner)
        cells.append(np.concatenate([used, count + np.arange(len(inner))])[tetrahedra])
        count += len(inner)
    mesh = Mesh.from_cells(np.concatenate(points), np.concatenate(cells))
    if not abs(mesh.volume / boundary.part_volumes.sum() - 1) < 1e-9:
        raise MeshingError("gmsh did not fill the surface. It may touch itself; check it in a mesh repair tool.")
    return mesh
