"""GeoTIFFs as densities and shapes, and TIFFs that are only pictures."""

import sys

import numpy as np
import pyproj
import pytest
import rasterio
from shapely import box

import fem_flow as ff
from fem_flow.io.rasters import raster_footprint, read_density

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

EAST, NORTH = 400_000, 6_000_000
PLOT = ff.Domain(box(EAST, NORTH, EAST + 400, NORTH + 100), crs=32633)
PLACE = rasterio.Affine(100, 0, EAST - 100, 0, -100, NORTH + 100)
WEIGHTS = [[5, 1, -9, 3]]  # the first is beside the plot, and the plot's last quarter is off the raster


def tiff(file, values, dtype="float64", **options):
    values = np.array(values, dtype, ndmin=3)
    with rasterio.open(file, "w", "GTiff", *values.shape[::-1], dtype=dtype, **options) as raster:
        raster.write(values)
    return file


def quarters(points):
    return np.bincount(((points[:, 0] - EAST) // 100).astype(int), minlength=4) / len(points)


@pytest.mark.parametrize("options", [{}, {"bigtiff": "yes"}, {"endianness": "big"}])
def test_values_are_weights_where_the_georeference_puts_them(tmp_path, options):
    file = tiff(tmp_path / "a.tif", WEIGHTS, crs="EPSG:32633", transform=PLACE, nodata=-9, **options)
    shares = quarters(ff.sample(PLOT, 20_000, density=read_density(file, PLOT), rng=0))
    assert shares.tolist() == [pytest.approx(0.25, abs=0.01), 0, pytest.approx(0.75, abs=0.01), 0]
    assert (raster_footprint(file).volume, ff.read_domain(file).volume) == pytest.approx((4e4, 3e4))


def test_a_raster_in_another_system_is_warped(tmp_path):
    file = tiff(tmp_path / "a.tif", WEIGHTS, crs="EPSG:32633", transform=PLACE, nodata=-9)
    to_degrees = pyproj.Transformer.from_crs(32633, 4326, always_xy=True).transform
    plot = ff.Domain(np.column_stack(to_degrees(*box(*PLOT.bounds.ravel()).exterior.xy)), geographic=True)
    points = ff.sample(plot, 20_000, density=read_density(file, plot), rng=0)
    shares = quarters(np.column_stack(to_degrees(*points.T, direction="INVERSE")).clip(EAST))
    np.testing.assert_allclose(shares, [0.25, 0, 0.75, 0], atol=0.01)


@pytest.mark.parametrize(
    ("values", "place", "words"),
    [
        (WEIGHTS, PLACE, "nodata"),
        ([[[1]], [[2]]], PLACE, "2 bands"),
        ([[1]], rasterio.Affine.scale(2, -2), "no weight"),
    ],
)
def test_a_raster_that_is_no_density_is_refused(tmp_path, values, place, words):
    with pytest.raises(ff.FileError, match=words):
        read_density(tiff(tmp_path / "a.tif", values, crs="EPSG:32633", transform=place), PLOT)


def test_a_geotiff_is_never_read_as_a_photograph(tmp_path, monkeypatch):
    file = tiff(tmp_path / "a.tif", [[1, 2]], "uint8", crs="EPSG:32633", transform=PLACE)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    for read in ff.read_image, ff.read_domain, lambda file: read_density(file, PLOT):
        with pytest.raises(ff.FileError, match="GeoTIFF"):
            read(file)


@pytest.mark.parametrize(("bits", "white"), [(8, 0), (16, 0), (16, 65_535), (12, 4095)])
def test_a_tiffs_depth_and_sense_are_heeded(tmp_path, bits, white):
    options = {"nbits": bits, "photometric": "minisblack" if white else "miniswhite"}
    file = tiff(tmp_path / "a.tif", [[white, 2**bits - 1 - white]], "uint8" if bits == 8 else "uint16", **options)
    assert ff.read_image(file).tolist() == [[0, 1]]
