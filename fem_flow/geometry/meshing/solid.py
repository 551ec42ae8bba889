"""Tetrahedral meshes of solids."""

import numpy as np

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import LimitError, MeshingError
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.boundary.surfaces import half_edges
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.meshing.gmsh_process import call_gmsh
from fem_flow.geometry.meshing.remesh import well_shaped

DEFAULT_CELLS = 4_000
CELLS_PER_CUBE = 5.0  # the number of gmsh's cells in a cube whose side is the mesh size
GRADING = 0.7


def cell_size(volume: float, cells: int | None) -> float:
    """The length of edge at which about `cells` tetrahedra fill this volume."""
    return float(np.cbrt(CELLS_PER_CUBE * volume / (cells or DEFAULT_CELLS)))


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    """About `cells` tetrahedra, or more if the surface calls for them."""
    cells = cells or DEFAULT_CELLS
    size = cell_size(boundary.part_volumes.sum(), cells)
    area = facet_sizes(boundary.vertices, boundary.facets).sum()
    return mesh_by_size(boundary, max(size, np.sqrt(area / cells)))  # a sheet's cells are set by its area


def mesh_by_size(boundary: Boundary, size: float, keep: bool = False) -> Mesh:
    """Tetrahedra with edges up to `size`, graded down to the surface's. `keep` leaves its faces whole."""
    if 2 * len(boundary.facets) > MAX_CELLS:
        raise LimitError(f"The surface's detail calls for more than the limit of {MAX_CELLS:,} cells. Simplify it.")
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
        inner, tetrahedra = call_gmsh("solid.fill_surface", vertices, shells, sizes, size, GRADING, seconds=seconds)
        tetrahedra = _within(vertices, faces, np.concatenate([vertices, inner]), tetrahedra, volume)
        points.append(inner)
        cells.append(np.concatenate([used, count + np.arange(len(inner))])[tetrahedra])
        count += len(inner)
    mesh = Mesh.from_cells(np.concatenate(points), np.concatenate(cells))
    if not abs(mesh.volume / boundary.part_volumes.sum() - 1) < 1e-9:
        raise MeshingError("gmsh did not fill the surface. It may touch itself; check it in a mesh repair tool.")
    return mesh


def _within(vertices: Floats, faces: Ints, points: Floats, cells: Ints, volume: float) -> Ints:
    """The cells, less any with which gmsh has filled a cavity."""
    if Mesh.from_cells(points, cells).volume < volume * (1 + 1e-10):
        return cells
    from fem_flow.geometry.boundary.membership import Region  # importing a domain needs no numba

    return cells[Region(vertices, faces).contains(points[cells].mean(axis=1))]
