"""Triangle meshes of polygons."""

import numpy as np

from fem_flow.core.errors import MeshingError
from fem_flow.geometry.boundary import Boundary, facet_sizes
from fem_flow.geometry.gmsh_process import call_gmsh
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.outline import rings_of
from fem_flow.geometry.refine import quarter
from fem_flow.geometry.sizing import GRADING, SizeField, feature_sizes, shortest_edges, subdivided

DEFAULT_CELLS = 2_000
MOST_FROM_GMSH = 30_000  # finer meshes are made by quartering cells, which is many times faster
EQUILATERAL_AREA = np.sqrt(3) / 4


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    """About `cells` triangles, or more if the outline's detail calls for them."""
    cells = cells or DEFAULT_CELLS
    if cells > max(MOST_FROM_GMSH, 50 * len(boundary.facets)):
        coarse = mesh_by_count(boundary, cells // 4)
        if len(coarse.cells) <= cells / 3:
            return quarter(coarse)[0]
    perimeter = facet_sizes(boundary.vertices, boundary.facets).sum()
    size = np.sqrt(boundary.part_volumes.sum() / (EQUILATERAL_AREA * cells))
    return mesh_by_size(boundary, max(size, perimeter / (4 * cells)))  # a hair's cells are set by its length


def mesh_by_size(boundary: Boundary, size: float, keep: bool = False) -> Mesh:
    """Triangles with edges up to `size`, graded down to the outline's detail. `keep` leaves its edges whole."""
    if not keep:
        field = SizeField(boundary.vertices, feature_sizes(boundary.vertices, boundary.facets, size), size)
        boundary = subdivided(boundary, field)
    vertices, edges = boundary.vertices, boundary.facets
    sizes = np.minimum(size, 1.4 * shortest_edges(vertices, edges))
    area = boundary.part_volumes.sum()
    seconds = 30 + 1e-3 * area / size**2 + 1e-2 * len(edges)
    points, cells, _ = call_gmsh("fill_rings", vertices, rings_of(boundary), sizes, size, GRADING, seconds=seconds)
    mesh = Mesh.from_cells(points, cells)
    if not abs(mesh.volume / area - 1) < 1e-9:
        raise MeshingError("gmsh did not fill the outline.")
    return mesh
