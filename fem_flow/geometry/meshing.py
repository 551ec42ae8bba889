"""Meshes of the region inside a boundary, in the plane or in space."""

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry import outline, plane_meshing, solid_meshing, surface
from fem_flow.geometry.boundary import Boundary
from fem_flow.geometry.mesh import Mesh


def mesh_boundary(vertices: Floats, facets: Ints, size: float, keep: bool = False) -> Mesh:
    """Cells with edges of about `size` inside outward `facets` that do not cross, in the coordinates given.

    With `keep`, no facet is subdivided, and the given vertices come first, in order.
    """
    if vertices.shape[1] == 3:
        return solid_meshing.mesh_by_size(surface.sorted_boundary(vertices, facets), size, keep)
    return plane_meshing.mesh_by_size(outline.from_polygons(outline.enclosed(vertices, facets), vertices), size, keep)


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    return (plane_meshing if boundary.dim == 2 else solid_meshing).mesh_by_count(boundary, cells)


def decomposed(boundary: Boundary) -> Mesh:
    """Simplices of any shape, as cheaply as can be."""
    return outline.triangulated(boundary) if boundary.dim == 2 else solid_meshing.decomposed(boundary)
