"""Triangle meshes of polygons."""

import numpy as np

from fem_flow.core.errors import MeshingError
from fem_flow.geometry.boundary import Boundary
from fem_flow.geometry.gmsh_process import call_gmsh
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.sizing import GRADING, SizeField, edge_lengths, feature_sizes, shortest_edges, subdivided
from fem_flow.geometry.topology import Topology

DEFAULT_CELLS = 2_000
MOST_FROM_GMSH = 30_000  # finer meshes are made by quartering cells, which is many times faster
EQUILATERAL_AREA = np.sqrt(3) / 4


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    """About `cells` triangles, or more if the outline's detail calls for them."""
    cells = cells or DEFAULT_CELLS
    if cells > max(MOST_FROM_GMSH, 50 * len(boundary.facets)):
        coarse = mesh_by_count(boundary, cells // 4)
        if len(coarse.cells) <= cells / 3:
            return quartered(coarse)
    perimeter = edge_lengths(boundary.vertices, boundary.facets).sum()
    size = np.sqrt(boundary.part_volumes.sum() / (EQUILATERAL_AREA * cells))
    return mesh_by_size(boundary, max(size, perimeter / (4 * cells)))  # a hair's cells are set by its length


def mesh_by_size(boundary: Boundary, size: float, keep: bool = False) -> Mesh:
    """Triangles with edges up to `size`, graded down to the outline's detail. `keep` leaves its edges whole."""
    if not keep:
        field = SizeField(boundary.vertices, feature_sizes(boundary.vertices, boundary.facets, size), size)
        boundary = subdivided(boundary, field)
    vertices, edges = boundary.vertices, boundary.facets
    sizes = np.minimum(size, 1.4 * shortest_edges(vertices, edges))
    parts: list[list] = [[] for _ in range(boundary.part_count)]
    rings = np.split(edges[:, 0], np.flatnonzero(np.diff(boundary.shells)) + 1)
    for owner, ring in zip(boundary.owners, rings, strict=True):
        parts[owner].append(ring)
    area = boundary.part_volumes.sum()
    seconds = 30 + 1e-3 * area / size**2 + 1e-2 * len(edges)
    mesh = Mesh.from_cells(*call_gmsh("fill_rings", vertices, parts, sizes, size, GRADING, seconds=seconds))
    if not abs(mesh.volume / area - 1) < 1e-9:
        raise MeshingError("gmsh did not fill the outline.")
    return mesh


def quartered(mesh: Mesh) -> Mesh:
    """Each triangle cut into four like it."""
    ends, count = np.sort(mesh.topology.faces, axis=1), len(mesh.points)
    keys, middles = np.unique(ends[:, 0] * count + ends[:, 1], return_inverse=True)
    points = np.concatenate([mesh.points, (mesh.points[keys // count] + mesh.points[keys % count]) / 2])
    nodes = np.column_stack([mesh.cells, count + middles.reshape(-1, 3)])
    return Mesh(points, Topology(nodes[:, [[0, 5, 4], [1, 3, 5], [2, 4, 3], [3, 4, 5]]].reshape(-1, 3)))
