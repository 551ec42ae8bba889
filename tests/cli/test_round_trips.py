"""From a user's file, through a command, and back into the program that it came from."""

import csv
import io

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from command_line import fem_flow, write_features
from PIL import Image

import fem_flow as ff

PLOT = shapely.box(400_000, 6_000_000, 400_200, 6_000_100)


@pytest.fixture(autouse=True)
def plot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    geopandas.GeoSeries([PLOT], crs=32633).to_file("plot.gpkg")
    ff.star_map(ff.read_domain("plot.gpkg")).save("map.npz")


@pytest.mark.parametrize("command", [["sample"], ["sample", "--each", "--workers", 1]])
@pytest.mark.parametrize(("output", "code"), [("p.gpkg", 32633), ("p.geojson", 4326)])
def test_points_come_back_where_the_shape_is(command, output, code):
    fem_flow(*command, "plot.gpkg", "-n", 50, "-o", output)
    points = geopandas.read_file(output)
    assert (len(points), points.crs.to_epsg()) == (50, code)
    assert points.to_crs(32633).within(PLOT).all()
    assert shapely.contains_xy(PLOT, *ff.read_points(output, 2, crs=32633).T).all()


def test_apply_keeps_the_other_columns_of_a_table():
    with open("in.csv", "w") as table:  # noqa: PTH123
        table.write('code;x;note;y;depth\n007;0;"=1+1, said A";0;-2\n008;10,5;;-5;-3\n')
    rows = list(csv.reader(io.StringIO(fem_flow("apply", "map.npz", "in.csv").stdout)))
    assert [row[2:] for row in rows] == [["code", "note", "depth"], ["007", "'=1+1, said A", "-2"], ["008", "", "-3"]]
    assert np.array(rows[1:])[:, :2].astype(float).tolist() == ff.load_map("map.npz")([[0, 0], [10.5, -5]]).tolist()
    for output in "out.gpkg", "out.geojson":
        fem_flow("apply", "map.npz", "in.csv", "-o", output)
        assert geopandas.read_file(output)[["code", "depth"]].to_numpy().tolist() == [["007", -2], ["008", -3]]
        _, *back = csv.reader(io.StringIO(fem_flow("apply", "map.npz", output, "--inverse").stdout))
        np.testing.assert_allclose(np.array(back)[:, [0, 1, 4]].astype(float), [[0, 0, -2], [10.5, -5, -3]], atol=1e-6)


def test_a_geotiff_is_a_density_or_a_source():
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(100, 0, 400_000, 0, -100, 6_000_100)}
    with rasterio.open("w.tif", "w", "GTiff", 3, 1, 1, dtype="uint8", **place) as raster:
        raster.write(np.array([[10, 30, 40]], "uint8"), 1)
    for source, share in (["plot.gpkg", "--density", "w.tif"], 1 / 4), (["w.tif"], 1 / 8):
        fem_flow("sample", *source, "-n", 10_000, "--seed", 0, "-o", "p.npy")
        assert (np.load("p.npy")[:, 0] < 400_100).mean() == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize(
    "options", [["sample", "-n", 1], ["sample", "-n", 1, "--each"], ["map", "--cells", 30, "-o", "m.npz"]]
)
def test_a_command_says_that_it_takes_degrees(tmp_path, options):
    file = write_features(tmp_path / "a.geojson", {"a": shapely.box(0, 0, 1, 1)})
    assert "--planar" in fem_flow(*options, file).stderr
    assert "--planar" not in fem_flow(*options, file, "--planar").stderr


def test_a_mask_is_a_shape_either_way():
    Image.fromarray(np.tile(np.arange(40) >= 10, (20, 1))).save("a.png")
    for options, area in ([], 200), (["--invert"], 600):
        fem_flow("map", "a.png", "--method", "source", "--cells", 30, "-o", "m.npz", *options)
        assert ff.load_map("m.npz").domain.volume == pytest.approx(area)


def test_a_command_says_when_a_maps_metre_is_not_the_grounds():
    geopandas.GeoSeries([shapely.box(10, 60, 10.001, 60.001)], crs=4326).to_crs(3857).to_file("web.gpkg")
    assert "area is 0.25 of" in fem_flow("sample", "web.gpkg", "-n", 1).stderr
    assert "area" not in fem_flow("sample", "plot.gpkg", "-n", 1).stderr
