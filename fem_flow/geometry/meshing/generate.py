"""Meshes of the region inside a boundary, in the plane or in space."""

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary import rings, surfaces
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.meshing import plane, solid


def mesh_boundary(vertices: Floats, facets: Ints, size: float, keep: bool = False) -> Mesh:
    """Cells with edges of about `size` inside outward `facets` that do not cross, in the coordinates given.

    With `keep`, no facet is subdivided, and the given vertices come first, in order.
    """
    if vertices.shape[1] == 3:
        return solid.mesh_by_size(surfaces.sorted_boundary(vertices, facets), size, keep)
    return plane.mesh_by_size(rings.from_polygons(rings.enclosed(vertices, facets), vertices), size, keep)


def mesh_by_count(boundary: Boundary, cells: int | None) -> Mesh:
    return (plane if boundary.dim == 2 else solid).mesh_by_count(boundary, cells)


def decomposed(boundary: Boundary) -> Mesh:
    """Simplices of any shape, as cheaply as can be."""
    return rings.triangulated(boundary) if boundary.dim == 2 else solid.decomposed(boundary)
