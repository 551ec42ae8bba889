"""Meshes of the region inside a boundary, in the plane or in space."""

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry import outline, plane_meshing
from fem_flow.geometry.mesh import Mesh


def mesh_boundary(vertices: Floats, facets: Ints, size: float, keep: bool = False) -> Mesh:
    """Cells with edges of about `size` inside outward `facets` that do not cross, in the coordinates given.

    With `keep`, no facet is subdivided, and the given vertices come first, in order.
    """
    return plane_meshing.mesh_by_size(outline.from_polygons(outline.enclosed(vertices, facets), vertices), size, keep)
