"""Tetrahedral meshes of solids."""

import numpy as np

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.child import ChildStopped, call_in_child
from fem_flow.core.errors import LimitError, MeshingError
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.boundary.surfaces import half_edges
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.meshing.gmsh_process import call_gmsh
from fem_flow.geometry.meshing.remesh import triangle_quality, well_shaped

DEFAULT_CELLS = 4_000
CELLS_PER_CUBE = 5.0  # the number of gmsh's cells in a cube whose side is the mesh size
GRADING = 0.7
LARGEST_CELL = 0.5  # as a share of that cube, for TetGen, whose mean cell then is as gmsh's
NEEDLE = 0.02  # the quality of a triangle about a hundred times as long as it is wide
MOST_FACES, MOST_NEEDLES = 30_000, 300  # gmsh took 5 s for a part with 194 needles, and did not finish one with 781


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


def suits_gmsh(vertices: Floats, faces: Ints) -> bool:
    """gmsh gives better cells than TetGen, but takes minutes on a large surface, or on one with many needles."""
    return len(faces) <= MOST_FACES and int((triangle_quality(vertices, faces) < NEEDLE).sum()) <= MOST_NEEDLES


def _filled(boundary: Boundary, size: float | None) -> Mesh:
    """The vertices of the boundary come first."""
    points, cells, count = [boundary.vertices], [], len(boundary.vertices)
    for number, volume in enumerate(boundary.part_volumes):
        rows = boundary.owners[boundary.shells] == number
        used, faces = np.unique(boundary.facets[rows], return_inverse=True)
        vertices = boundary.vertices[used]
        seconds = 60 + 1e-2 * len(faces) + (1e-2 * volume / size**3 if size else 0)
        if size and not suits_gmsh(vertices, faces):
            inner, tetrahedra = _by_tetgen(vertices, faces, size, seconds)
        else:
            inner, tetrahedra = _by_gmsh(vertices, faces, boundary.shells[rows], size, seconds)
        tetrahedra = _within(vertices, faces, np.concatenate([vertices, inner]), tetrahedra, volume)
        points.append(inner)
        cells.append(np.concatenate([used, count + np.arange(len(inner))])[tetrahedra])
        count += len(inner)
    mesh = Mesh.from_cells(np.concatenate(points), np.concatenate(cells))
    if not abs(mesh.volume / boundary.part_volumes.sum() - 1) < 1e-9:
        raise MeshingError(
            "The surface was not filled with cells. It may touch itself; check it in a mesh repair tool."
        )
    return mesh


def _by_gmsh(vertices: Floats, faces: Ints, shells: Ints, size: float | None, seconds: float) -> tuple[Floats, Ints]:
    edges = half_edges(faces)
    sizes = np.bincount(edges[:, 0], facet_sizes(vertices, edges)) / np.bincount(edges[:, 0])
    by_shell = np.split(faces, np.flatnonzero(np.diff(shells)) + 1)
    return call_gmsh("solid.fill_surface", vertices, by_shell, sizes, size, GRADING, seconds=seconds)


def _by_tetgen(vertices: Floats, faces: Ints, size: float, seconds: float) -> tuple[Floats, Ints]:
    job, largest = "fem_flow.geometry.meshing.tetgen_job", LARGEST_CELL * size**3
    try:
        return call_in_child(job, "fill_surface", vertices, faces, largest, seconds=seconds)
    except (RuntimeError, ChildStopped) as error:
        raise MeshingError(f"TetGen failed: {error}") from error


def _within(vertices: Floats, faces: Ints, points: Floats, cells: Ints, volume: float) -> Ints:
    """The cells, less any that fill a cavity."""
    if Mesh.from_cells(points, cells).volume < volume * (1 + 1e-10):
        return cells
    from fem_flow.geometry.boundary.membership import Region  # importing a domain needs no numba

    return cells[Region(vertices, faces).contains(points[cells].mean(axis=1))]
