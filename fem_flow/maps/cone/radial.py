"""The volume-preserving, homogeneous map from a ball onto a body that is star-shaped about the origin."""

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.maps.cone.ball import BallCone
from fem_flow.maps.cone.disk import DiskCone
from fem_flow.maps.cone.fitting import fitted_cone

Cone = DiskCone | BallCone

SEAM = 2e-3  # the seam to aim for, in inner units
LEAST_GAP = 2e-6  # takes about 200,000 facets


def cone_onto(vertices: Floats, facets: Ints, stretch: float = 1.0) -> Cone:
    """For an outward-oriented boundary. `stretch` is that of any map that will follow it."""
    if vertices.shape[1] == 2:
        return DiskCone(vertices, facets)
    gap = SEAM / stretch
    # A facet that is sheared on its way from the sphere widens its gap, which shows only once the cone is fitted.
    while (cone := fitted_cone(vertices, facets, gap)).seam * stretch > 4 * SEAM and gap > LEAST_GAP:
        gap = max(gap * 2 * SEAM / (cone.seam * stretch), LEAST_GAP)
    return cone


def cone_from_arrays(arrays: Arrays) -> Cone:
    return (DiskCone if arrays["vertices"].shape[1] == 2 else BallCone)(**arrays)
