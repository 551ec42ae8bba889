"""The volume-preserving, homogeneous map from a ball onto a body that is star-shaped about the origin."""

from fem_flow.core.arrays import Floats, Ints
from fem_flow.maps.disk_cone import DiskCone


def Cone(vertices: Floats, facets: Ints) -> DiskCone:
    return DiskCone(vertices, facets)
