"""Triangle meshes of polygons."""

from contextlib import suppress

import numpy as np

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import LimitError
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.boundary.rings import rings_of, triangulated
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import quarter
from fem_flow.geometry.meshing.gmsh_process import GmshError, call_gmsh
from fem_flow.geometry.meshing.sizing import GRADING, SizeField, feature_sizes, shortest_edges, subdivided

DEFAULT_CELLS = 2_000
MOST_FROM_GMSH = 30_000  # finer meshes are made by quartering cells, which is many times faster
HAIR_WIDTH = 1e-3  # in mesh sizes: a shape this thin on average has no room for inner vertices
EDGE_BUDGET = 2_000  # the edges that any outline may spend on narrow places, besides doubling its own
CELLS_PER_EDGE = 5  # along a detailed outline
EQUILATERAL_AREA = np.sqrt(3) / 4


def cell_size(area: float, cells: int | None) -> float:
    """The length of edge at which about `cells` triangles fill this area."""
    return float(np.sqrt(area / (EQUILATERAL_AREA * (cells or DEFAULT_CELLS))))


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    """About `cells` triangles, or more if the outline's detail calls for them."""
    cells = cells or DEFAULT_CELLS
    if cells > max(MOST_FROM_GMSH, 50 * len(boundary.facets)):
        coarse = mesh_by_count(boundary, cells // 4)
        if len(coarse.cells) <= cells / 3:
            return quarter(coarse)[0]
    perimeter = facet_sizes(boundary.vertices, boundary.facets).sum()
    size = cell_size(boundary.part_volumes.sum(), cells)
    return mesh_by_size(boundary, max(size, perimeter / (4 * cells)))  # a hair's cells are set by its length


def mesh_by_size(boundary: Boundary, size: float, keep: bool = False) -> Mesh:
    """Triangles with edges up to `size`, graded down to the outline's detail. `keep` leaves its edges whole."""
    vertices, edges, area = boundary.vertices, boundary.facets, boundary.part_volumes.sum()
    hair = area / facet_sizes(vertices, edges).sum() < HAIR_WIDTH * size
    if not keep:
        boundary = _graded(
            boundary, np.full(len(vertices), size) if hair else feature_sizes(vertices, edges, size), size
        )
    if CELLS_PER_EDGE * len(boundary.facets) > MAX_CELLS:
        raise LimitError(f"The outline's detail calls for more than the limit of {MAX_CELLS:,} cells. Simplify it.")
    if hair:
        return triangulated(boundary)
    with suppress(GmshError):
        mesh = _by_gmsh(boundary, size)
        if abs(mesh.volume / area - 1) < 1e-9 and len(mesh.topology.boundary) == len(boundary.facets):
            return mesh
    # gmsh gives up on features near the limit of its precision. Cells from the outline alone are poorer, but exact.
    return triangulated(boundary)


def _graded(boundary: Boundary, sizes: Floats, size: float) -> Boundary:
    """The outline cut to the sizes at its vertices, less the finest of them if they would cost too many edges."""
    vertices, edges = boundary.vertices, boundary.facets
    budget = EDGE_BUDGET + 2 * (len(edges) + facet_sizes(vertices, edges).sum() / size)
    while len((cut := subdivided(boundary, SizeField(vertices, sizes, size))).facets) > budget:
        sizes = np.maximum(sizes, 4 * sizes.min())
    return cut


def _by_gmsh(boundary: Boundary, size: float) -> Mesh:
    sizes = np.minimum(size, 1.4 * shortest_edges(boundary.vertices, boundary.facets))
    seconds = 30 + 1e-3 * boundary.part_volumes.sum() / size**2 + 1e-2 * len(boundary.facets)
    points, cells, _ = call_gmsh(
        "plane.fill_rings", boundary.vertices, rings_of(boundary), sizes, size, GRADING, seconds=seconds
    )
    return Mesh.from_cells(points, cells)
