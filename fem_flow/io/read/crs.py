"""What a coordinate reference system says about a shape: whether it is in degrees, and on which ellipsoid."""

from math import isclose, radians

from fem_flow.core.errors import FileError
from fem_flow.geometry.globe.ellipsoid import Ellipsoid


def ellipsoid_of(crs: str | None) -> Ellipsoid | None:
    """None unless the system is geographic."""
    if not crs:
        return None
    import pyproj

    try:
        system = pyproj.CRS(crs)
    except pyproj.exceptions.CRSError as error:
        raise FileError(f"The coordinate system {crs[:60]!r} is unknown. Correct it, or read as planar.") from error
    if not system.is_geographic or system.ellipsoid is None or system.name.startswith("Undefined"):
        return None
    if not isclose((axis := system.axis_info[0]).unit_conversion_factor, radians(1)):
        raise FileError(f"Angles are in {axis.unit_name}, not in degrees. Convert the file to WGS 84.")
    inverse = system.ellipsoid.inverse_flattening
    return Ellipsoid(system.ellipsoid.semi_major_metre, 1 / inverse if inverse else 0.0)
