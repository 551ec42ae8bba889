"""Surveys and boundary points from the command line."""

import io
import json

import numpy as np
import pytest
import shapely
from command_line import ELL, fem_flow, write_wkt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import fem_flow as ff
from fem_flow import sample_boundary
from fem_flow.maps.elastic import map as elastic_maps
from fem_flow.points.survey import allocated

STRATA = {"wood": (ELL, 5), "marsh": (shapely.box(3, 0, 4, 1), "0"), "pond": (shapely.box(5, 0, 5.1, 0.1), 2.0)}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wkt(tmp_path / "ell.wkt", ELL)
    features = [
        {"type": "Feature", "properties": {"name": name, "sites": sites}, "geometry": shapely.geometry.mapping(shape)}
        for name, (shape, sites) in STRATA.items()
    ]
    (tmp_path / "strata.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def table(line):
    return np.genfromtxt(io.StringIO(fem_flow("sample", *line.split()).stdout), delimiter=",", names=True)


def test_a_column_gives_the_counts_of_the_strata():
    sites = table("strata.geojson --planar --each --workers 1 --count-column sites")
    assert sites["feature"].tolist() == [0] * 5 + [2] * 2
    assert sites["order"].tolist() == [1, 2, 3, 4, 5, 1, 2]
    assert sites["weight"] == pytest.approx([3 / 5] * 5 + [0.01 / 2] * 2)


def test_strata_share_the_sites_by_area_and_a_larger_survey_keeps_them():
    few, many = (table(f"strata.geojson --planar --each --workers 1 --by-area -n {n} --seed 3") for n in (21, 41))
    assert np.bincount(few["feature"].astype(int)).tolist() == [15, 5, 1]
    assert few["weight"].sum() == pytest.approx(4.01)
    assert set(few[["x", "y", "order"]].tolist()) < set(many[["x", "y", "order"]].tolist())


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(0, 10**4), st.lists(st.floats(1e-6, 1), min_size=1, max_size=9))
def test_every_stratum_gets_a_site_and_the_rest_go_by_area(spare, areas):
    n, areas = spare + len(areas), np.array(areas)
    counts = allocated(n, areas)
    assert counts.sum() == n
    assert counts.min() >= 1
    assert (counts <= n * areas / areas.sum() + 1 + 1e-9).all()


def test_weights_undo_a_density():
    Image.fromarray(np.uint8([[0, 204]])).save("weights.png")
    sites = table("ell.wkt -n 3000 --survey --density weights.png --seed 0")
    west = sites["x"] < 1
    assert sites["order"].tolist() == list(range(1, 3001))
    assert sites["weight"] == pytest.approx(np.where(west, 2.2, 11) / 3000, rel=1e-3)
    assert sites["weight"][west].sum() == pytest.approx(2, rel=0.005)


def test_boundary_points_come_with_their_normals_and_serve_as_fixed_points():
    rim = table("ell.wkt -n 40 --boundary --method blue-noise --corner-angle 30 --seed 1")
    expected = sample_boundary(ff.Domain(ELL), 40, "blue-noise", 1, corner_angle=30)
    assert rim.dtype.names == ("x", "y", "nx", "ny")
    assert np.array_equal(rim.tolist(), np.hstack(expected))
    fem_flow("sample", "ell.wkt", "-n", 40, "--boundary", "--seed", 1, "-o", "rim.csv")
    nodes = table("ell.wkt -n 100 --method blue-noise --fixed rim.csv")
    assert np.array_equal(nodes[:40].tolist(), sample_boundary(ff.Domain(ELL), 40, rng=1)[0])


def test_each_feature_gets_boundary_points():
    rims = table("strata.geojson --planar --each --workers 1 --boundary -n 9")
    marsh = rims[rims["feature"] == 1]
    assert (marsh["x"] - 3.5) * marsh["nx"] + (marsh["y"] - 0.5) * marsh["ny"] == pytest.approx([0.5] * 9)


def test_a_missing_map_is_told(monkeypatch):
    def fail(*_, **__):
        raise ff.ConvergenceError("No luck.")

    monkeypatch.setattr(elastic_maps, "elastic_map", fail)
    assert "through the source map" in fem_flow("sample", "ell.wkt", "-n", 5, "--survey").stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("ell.wkt", 2, "by -n"),
        ("ell.wkt -n 5 --by-area", 2, "needs --each"),
        ("ell.wkt -n 5 --survey --method blue-noise", 2, "avoids the edge"),
        ("ell.wkt -n 5 --boundary --corner-angle 30", 2, "--method blue-noise"),
        ("ell.wkt -n 5 --boundary --survey", 2, "does not go with --boundary"),
        ("strata.geojson --each -n 5 --count-column sites", 2, "or else"),
        ("strata.geojson --each --count-column plots", 1, "name, sites"),
        ("strata.geojson --each --count-column name", 1, "'wood' in the column"),
        ("strata.geojson --each --by-area -n 2", 1, "3 strata"),
    ],
)
def test_mistakes_are_named(line, status, message):
    assert message in fem_flow("sample", *line.split(), status=status).stderr
