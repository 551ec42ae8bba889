"""GeoJSON, WKT, shapefiles and GeoPackages."""

import json
import pickle
import zipfile
from types import SimpleNamespace

import geopandas
import numpy as np
import pyogrio
import pytest
import shapely
from shapely import box

import fem_flow as ff
from fem_flow.core.errors import FileError, InputError, ShapeError
from fem_flow.io.read.layers import DRIVERS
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


FIELD = box(10, 50, 10.2, 50.1)


def layer(file, shapes, crs, **options):
    numbers = [np.arange(len(shapes), dtype=np.int32)]
    pyogrio.raw.write(file, shapely.to_wkb(shapes), numbers, ["n"], geometry_type="Polygon", crs=crs, **options)
    return file


@pytest.mark.parametrize("suffix", [".fgb", ".gml", ".kml", ".kmz", ".gdb", ".geojsonl"])
def test_each_allowed_format_gives_the_ground_and_writes_nothing(tmp_path, suffix):
    driver = {".geojsonl": "GeoJSONSeq"}.get(suffix) or DRIVERS[suffix]
    file = layer(tmp_path / f"a{suffix}", [FIELD], "EPSG:4326", driver=driver)
    before, domain = set(tmp_path.iterdir()), ff.read_domain(file)
    np.testing.assert_allclose(domain.bounds.ravel(), FIELD.bounds)
    assert domain.geographic and set(tmp_path.iterdir()) == before


RING = [[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize(
    "document",
    [
        {"type": "Topology", "objects": {"a": {"type": "Polygon", "arcs": [[0]]}}, "arcs": [RING]},
        {
            "geometryType": "esriGeometryPolygon",
            "spatialReference": {"wkid": 4326},
            "fields": [],
            "features": [{"attributes": {}, "geometry": {"rings": [RING]}}],
        },
        {"type": "Polygon", "coordinates": [[[*RING[0], 7], *([*point, 7, 1] for point in RING[1:])]]},
    ],
)
def test_other_kinds_of_json(tmp_path, document):
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert ff.read_domain(tmp_path / "a.json").volume == pytest.approx(SQUARE_DEGREE)


def test_a_wkt_collection_may_take_several_lines(tmp_path):
    (tmp_path / "a.wkt").write_text(
        f"GEOMETRYCOLLECTION (\n  {FIELDS['West']},\n  {FIELDS['Far']}\n)\n{FIELDS['Côte']}"
    )
    assert [feature.domain().volume for feature in read_features(tmp_path / "a.wkt")] == pytest.approx([5, 2])


def test_layers_in_different_systems_are_converted(tmp_path):
    plots = geopandas.GeoSeries([box(4e5, 6e6, 4.01e5, 6.001e6), box(4.005e5, 6e6, 4.02e5, 6.001e6)], crs=32633)
    layer(file := tmp_path / "a.gpkg", plots[:1].values, "EPSG:32633", layer="utm")
    layer(file, plots[1:].to_crs(3035).values, "EPSG:3035", layer="europe")
    domain = ff.read_domain(file)
    assert (domain.volume, domain.crs.to_epsg()) == (pytest.approx(2e6, rel=1e-6), 32633)
    assert ff.read_domain(file, "europe").crs.to_epsg() == 3035
    with pytest.warns(UserWarning, match="crs"):
        layer(file, [FIELD], None, layer="nowhere")
    with pytest.raises(InputError, match="others have none"):
        ff.read_domain(file)


@pytest.mark.parametrize("suffix", [".shp", ".shx", ".dbf", ".fgb", ".gpkg", ".kml", ".gml"])
def test_a_truncated_file_loses_no_feature_in_silence(tmp_path, suffix):
    file = tmp_path / f"a{suffix if suffix in DRIVERS else '.shp'}"
    layer(file, [box(k, 0, k + 0.5, 1) for k in range(40)], "EPSG:4326", driver=DRIVERS[file.suffix])
    whole = (part := file.with_suffix(suffix)).read_bytes()
    part.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(FileError):
        ff.read_domain(file)


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.kml", "a.gml"])
def test_no_file_leads_gdal_to_another(tmp_path, name):
    other = geojson(tmp_path, FIELDS)
    pointer = f'<OGRVRTLayer name="fields"><SrcDataSource>{other}</SrcDataSource></OGRVRTLayer>'
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, f"<OGRVRTDataSource>{pointer}</OGRVRTDataSource>")
    with pytest.raises(FileError, match="suffix says"):
        ff.read_domain(tmp_path / "a.zip")


@pytest.mark.parametrize("suffix", [".zip", ".kmz", ".3mf"])
def test_an_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("fem_flow.io.read.errors.MAX_SHAPE_BYTES", 10_000)
    with zipfile.ZipFile(tmp_path / f"a{suffix}", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.shp", bytes(20_000))
    with pytest.raises(ff.LimitError, match="unpacks to 20,000"):
        ff.read_domain(tmp_path / f"a{suffix}")
