"""GeoJSON, WKT, shapefiles and GeoPackages."""

import json
import pickle
import zipfile
from types import SimpleNamespace

import numpy as np
import pyogrio
import pytest
import shapely
from shapely import box

import fem_flow as ff
from fem_flow.core.errors import FileError, InputError, ShapeError
from fem_flow.io.read.shapes import read_features

BOW_TIE = shapely.Polygon([(0, 0), (1, 0), (0, 1), (1, 1)])
FIELDS = {"West": box(0, 0, 1, 1), "Côte": box(1, 0, 3, 1), "Far": box(5, 5, 7, 7)}
SQUARE_DEGREE = 12_308_463_894  # m², with a corner at 0°, 0°


def geojson(tmp_path, shapes, **members):
    features = [
        {"type": "Feature", "properties": {"code": name[:2], "NAME": name}, "geometry": s and s.__geo_interface__}
        for name, s in shapes.items()
    ]
    file = tmp_path / "fields.GeoJSON"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features} | members), encoding="utf-8-sig")
    return file


@pytest.mark.parametrize(("select", "area"), [(None, 7), ("Côte", 2), ("co\u0302te", 2), ("Fa", 4), (0, 1), ("2", 4)])
def test_features_are_selected_or_united(tmp_path, select, area):
    assert ff.read_domain(geojson(tmp_path, FIELDS), select, planar=True).volume == pytest.approx(area)


@pytest.mark.parametrize(("select", "words"), [("Wets", "Did you mean 'West'"), (3, "0 to 2"), (1.5, "name or index")])
def test_a_wrong_selection_says_what_there_is(tmp_path, select, words):
    with pytest.raises(InputError, match=words):
        ff.read_domain(geojson(tmp_path, FIELDS), select)


def test_a_bad_feature_fails_alone(tmp_path):
    features = read_features(geojson(tmp_path, {"Bad": BOW_TIE, "None": None} | FIELDS))
    bad, empty, good, *_ = pickle.loads(pickle.dumps(features))
    assert (good.name, good.domain().volume) == ("West", pytest.approx(SQUARE_DEGREE))
    for feature, words in (bad, "crosses itself"), (empty, "no geometry"):
        with pytest.raises(ShapeError, match=words):
            feature.domain()


@pytest.mark.parametrize(
    ("ring", "words"), [([[0, 0], [1, 1]], "malformed"), ([[0, 0], [1, 95], [0, 1]], "not longitude")]
)
def test_one_malformed_feature_spoils_the_union_but_no_other(tmp_path, ring, words):
    bad = SimpleNamespace(__geo_interface__={"type": "Polygon", "coordinates": [ring]})
    file = geojson(tmp_path, FIELDS | {"Bad": bad})
    assert ff.read_domain(file, "West").volume == pytest.approx(SQUARE_DEGREE)
    with pytest.raises(ShapeError, match=words):
        ff.read_domain(file)


@pytest.mark.parametrize(
    ("shape", "crs", "area"),
    [
        (box(0, 0, 1, 1), None, SQUARE_DEGREE),
        (box(0, 0, 1, 1), "urn:ogc:def:crs:OGC:1.3:CRS84", SQUARE_DEGREE),
        (box(0, 0, 1, 1), "urn:ogc:def:crs:EPSG::32632", 1),
        (box(0, 0, 100, 100), None, 10_000),
    ],
)
def test_geojson_is_lon_lat_unless_it_cannot_be(tmp_path, shape, crs, area):
    members = {"crs": {"type": "name", "properties": {"name": crs}}} if crs else {}
    assert ff.read_domain(geojson(tmp_path, {"A": shape}, **members)).volume == pytest.approx(area)


@pytest.mark.parametrize(("crs", "area"), [("EPSG:4326", SQUARE_DEGREE), ("EPSG:32632", 1)])
@pytest.mark.parametrize("suffix", [".shp", ".gpkg", ".zip"])
def test_layers(tmp_path, suffix, crs, area):
    file = tmp_path / f"fields{suffix.replace('zip', 'shp')}"
    names = [np.array(list(FIELDS), dtype=object)]
    pyogrio.raw.write(file, shapely.to_wkb(list(FIELDS.values())), names, ["name"], geometry_type="Polygon", crs=crs)
    if suffix == ".zip":
        members, file = list(tmp_path.iterdir()), tmp_path / "download.zip"
        with zipfile.ZipFile(file, "w") as archive:
            for member in members:
                archive.write(member, f"data/{member.name}")
    assert ff.read_domain(file, "West").volume == pytest.approx(area)
    assert [feature.name for feature in read_features(file)] == list(FIELDS)


@pytest.mark.parametrize(
    ("text", "area"),
    [
        ("polygon ((0 0, 2 0,\r\n 2 1, 0 1))\r\n", 2),
        (f"{FIELDS['West']}\n\n{FIELDS['Far']}\n", 5),
        (f'"SRID=4326;{FIELDS["West"]}"', SQUARE_DEGREE),
    ],
)
def test_wkt(tmp_path, text, area):
    (tmp_path / "shape.wkt").write_text(text)
    assert ff.read_domain(tmp_path / "shape.wkt").volume == pytest.approx(area)


@pytest.mark.parametrize(
    ("name", "text", "error", "words"),
    [
        ("a.geojson", None, FileError, "No such file"),
        ("a.geojson", "", FileError, "empty"),
        ("a.geojson", '{"type": "Polygon", "coordi', FileError, "damaged"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', FileError, "no features"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2]}', ShapeError, "points or lines"),
        ("a.geojson", '{"type": "Polygon", "coordinates": [[[0, 0], [1, NaN], [0, 1], [0, 0]]]}', ShapeError, "NaN"),
        ("a.json", '{"a": 1}', FileError, "not GeoJSON"),
        ("a.wkt", "POLYGON ((0 0, 1", FileError, "damaged"),
        ("a.wkt", BOW_TIE.wkt, ShapeError, r"a.wkt: .* \(0.5, 0.5\)"),
        ("a.shp", "text", FileError, "not part of a shapefile"),
        ("a.zip", "text", FileError, "damaged"),
        ("a.doc", "text", FileError, "no known format"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, text, error, words):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(error, match=words):
        ff.read_domain(tmp_path / name)
