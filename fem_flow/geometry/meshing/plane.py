"""Triangle meshes of polygons."""

import numpy as np

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Floats
from fem_flow.core.errors import LimitError, MeshingError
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
# Past this many edges, the cells grow faster with the distance from the outline, up to the steepest grading. That
# halves their number, and costs little of their quality.
DETAILED, STEEPEST_GRADING = 10_000, 1.0
STALLED = 4.0  # the height of a boundary cell over its edge, which is near 1 in a graded mesh
AREA_ERROR = 1e-9  # far above round-off, and below what a missing patch leaves
EQUILATERAL_AREA = np.sqrt(3) / 4
REMEDY = "It may have details near the limit of gmsh's precision: simplify it slightly."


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
    # An advancing front gives the most regular cells, but it is slower, and may stall on many vertices on one circle.
    for frontal in (True, False) if len(boundary.facets) <= DETAILED else (False,):
        mesh = _by_gmsh(boundary, size, frontal)
        fills = abs(mesh.volume / area - 1) < AREA_ERROR and len(mesh.topology.boundary) == len(boundary.facets)
        if fills and _is_graded(mesh):
            return mesh
    raise MeshingError(f"gmsh did not fill the outline with sound triangles. {REMEDY}")


def _is_graded(mesh: Mesh) -> bool:
    """Whether most cells on the boundary are about as high as their edges there are long."""
    cells = np.flatnonzero(mesh.topology.twins < 0) // 3
    return bool(np.median(2 * mesh.volumes[cells] / facet_sizes(mesh.points, mesh.topology.boundary) ** 2) < STALLED)


def _graded(boundary: Boundary, sizes: Floats, size: float) -> Boundary:
    """The outline cut to the sizes at its vertices, less the finest of them if they would cost too many edges."""
    vertices, edges = boundary.vertices, boundary.facets
    budget = EDGE_BUDGET + 2 * (len(edges) + facet_sizes(vertices, edges).sum() / size)
    while len((cut := subdivided(boundary, SizeField(vertices, sizes, size))).facets) > budget:
        sizes = np.maximum(sizes, 4 * sizes.min())
    return cut


def _by_gmsh(boundary: Boundary, size: float, frontal: bool) -> Mesh:
    sizes = np.minimum(size, 1.4 * shortest_edges(boundary.vertices, boundary.facets))
    seconds = 30 + 1e-3 * boundary.part_volumes.sum() / size**2 + 1e-2 * len(boundary.facets)
    grading = float(np.clip(GRADING * np.sqrt(len(boundary.facets) / DETAILED), GRADING, STEEPEST_GRADING))
    arguments = boundary.vertices, rings_of(boundary), sizes, size, grading, frontal
    try:
        points, cells, _ = call_gmsh("plane.fill_rings", *arguments, seconds=seconds)
    except GmshError as error:
        raise MeshingError(f"The outline could not be meshed: {error}. {REMEDY}") from error
    return Mesh.from_cells(points, cells)
