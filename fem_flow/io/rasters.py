"""GeoTIFF rasters, whose values are weights at the places that their georeference gives."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError, InputError, LimitError
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain, crs_of
from fem_flow.geometry.globe.systems import converted, crs_text, differ
from fem_flow.io.images import MAX_PIXELS, is_georeferenced, read_image
from fem_flow.io.read.errors import reading

if TYPE_CHECKING:
    from rasterio import Affine, DatasetReader

    from fem_flow.points.image_density import ImageDensity

__all__ = ["is_georeferenced", "raster_footprint", "raster_region", "read_density"]

PROBES = 33  # along each side of a box, to find it in another system
OVERSAMPLING = 4  # new pixels along the side of an old one, where a raster is put on another grid
MOST_WARPED = 16_000_000  # pixels, past which there is no oversampling


def read_density(file: PathLike, body: Body) -> ImageDensity:
    """A file as a density on a plane body, to pass to `sample`.

    Args:
        file: A picture, which is stretched over the body's bounds: the darker, the denser. Or a GeoTIFF, whose values
            are weights for a unit of area, where its georeference puts them. The weight is 0 on nodata and off the
            raster.
        body: The body that is to be sampled.
    """
    from fem_flow.points.image_density import ImageDensity

    if not is_georeferenced(file):
        return ImageDensity(read_image(file), body.bounds)
    if body.dim != 2:
        raise InputError(f"A raster is a density in 2 dimensions, not in {body.dim}.")
    with _opened(file) as raster:
        source, target = _system(raster), crs_of(body)
        grid = np.stack(np.meshgrid(*np.linspace(body.bounds[0], body.bounds[1], PROBES).T), axis=2)
        pixels = np.stack(~raster.transform @ tuple(converted(grid.reshape(-1, 2), target, source).T), axis=1)
        first = np.floor(pixels.min(axis=0) - 1).clip(0, (raster.width, raster.height)).astype(int)
        last = np.ceil(pixels.max(axis=0) + 1).clip(0, (raster.width, raster.height)).astype(int)
        values, place = _weights(raster, first, last)
        if not values.any():
            raise FileError("It has no weight under the shape. Check that both have the right coordinate system.")
        if differ(source, target) or not (place.is_rectilinear and place.a > 0 > place.e):
            steps = np.diff(pixels.reshape(grid.shape), axis=1), np.diff(pixels.reshape(grid.shape), axis=0)
            sides = np.array([(PROBES - 1) * np.median(np.linalg.norm(step, axis=2)) for step in steps])
            return ImageDensity(_warped(values, place, source, target, body.bounds, sides), body.bounds)
    return ImageDensity(values, np.array([place @ (0, len(values)), place @ (values.shape[1], 0)]))


def raster_footprint(file: PathLike) -> Domain:
    """The rectangle that a raster covers."""
    with _opened(file) as raster:
        corners = np.array([[0, 1, 1, 0], [0, 0, 1, 1]]) * [[raster.width], [raster.height]]
        outline = shapely.Polygon(np.stack(raster.transform @ tuple(corners), axis=1))
        return Domain(outline.segmentize(outline.length / PROBES), crs=_system(raster))


def raster_region(file: Path) -> tuple[shapely.Geometry, str | None]:
    """The pixels that have weight, and their coordinate system."""
    with _dataset(file) as raster:
        from rasterio.features import shapes

        values, place = _weights(raster, np.zeros(2, int), np.array([raster.width, raster.height]))
        pieces = shapes(np.ones(values.shape, np.uint8), values > 0, transform=place)
        return shapely.GeometryCollection([shapely.geometry.shape(piece) for piece, _ in pieces]), _system(raster)


@contextmanager
def _opened(file: PathLike) -> Iterator[DatasetReader]:
    with reading(file) as path, _dataset(path) as raster:
        yield raster


@contextmanager
def _dataset(file: Path) -> Iterator[DatasetReader]:
    try:
        import rasterio
    except ImportError as error:
        raise FileError('It is a GeoTIFF, which needs rasterio. In the clone, run: pip install ".[raster]"') from error
    # GDAL opens a mask or an overview beside the file with any driver, and those could point elsewhere.
    for suffix in ".msk", ".ovr":
        with suppress(FileNotFoundError), Path(f"{file}{suffix}").open("rb") as companion:
            if companion.read(2) not in (b"II", b"MM"):
                raise FileError(f"Its companion {file.name}{suffix} is not a TIFF. Remove it.")
    with warnings.catch_warnings(action="ignore"), rasterio.open(file.resolve(), driver="GTiff") as raster:
        if raster.transform.is_identity:
            raise FileError("It is placed by control points, or not at all. Warp it to a grid first.")
        if (bands := sum(kind.name != "alpha" for kind in raster.colorinterp)) > 1:
            raise FileError(f"It has {bands} bands. Save the one that holds the weights as a file of its own.")
        yield raster


def _system(raster: DatasetReader) -> str | None:
    return crs_text(raster.crs.to_wkt()) if raster.crs else None


def _weights(raster: DatasetReader, first: np.ndarray, last: np.ndarray) -> tuple[Floats, Affine]:
    """From the `first` column and row up to the `last`, and the map from their pixels to the raster's system."""
    if (count := int(np.prod(last - first))) > MAX_PIXELS:
        raise LimitError(f"It has {count:,} pixels under the shape, past the limit of {MAX_PIXELS:,}. Coarsen it.")
    stored = raster.read(1, window=((first[1], last[1]), (first[0], last[0])), masked=True, out_dtype=np.float64)
    values = np.nan_to_num((stored * raster.scales[0] + raster.offsets[0]).filled(0), posinf=-1)
    if values.min(initial=0) < 0:
        raise FileError(
            f"It has the weight {stored.min():g}, or an infinite one. If that marks gaps, set it as nodata."
        )
    return values, raster.transform @ raster.transform.translation(*first)


def _warped(
    values: Floats, place: Affine, source: str | None, target: str | None, box: Floats, sides: Floats
) -> Floats:
    """On a north-up grid over the box, which is about so many old pixels wide and high. Means keep each one's mass."""
    from rasterio import transform, warp

    fineness = np.clip(np.sqrt(MOST_WARPED / sides.prod()), 1, OVERSAMPLING)
    fineness = min(fineness, np.sqrt(MAX_PIXELS / sides.prod()))
    width, height = np.ceil(np.maximum(fineness * sides, PROBES**2)).astype(int)
    systems = (source, target) if source and target else ["EPSG:3857"] * 2  # any one system, twice, converts nothing
    warp.reproject(
        np.pad(values, 1),
        warped := np.zeros((height, width)),
        src_transform=place @ place.translation(-1, -1),
        dst_transform=transform.from_bounds(*box.ravel(), width, height),
        src_crs=systems[0],
        dst_crs=systems[1],
        resampling=warp.Resampling.average,
    )
    return warped
