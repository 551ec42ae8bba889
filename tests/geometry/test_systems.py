"""Shapes with a coordinate system, against Karney's geodesic areas and closed forms."""

import pickle

import geopandas
import numpy as np
import pyproj
import pytest
import shapely
from shapely import box

import fem_flow as ff

GEOD = pyproj.Geod(ellps="WGS84")
PARCEL = box(400_000, 6_000_000, 402_000, 6_001_000)
EDGE = np.pi * 6_378_137  # of Web Mercator's square


def ground_area(shape, crs):
    outline = geopandas.GeoSeries([shapely.orient_polygons(shape.segmentize(shape.length / 20_000))], crs=crs).to_crs(
        4326
    )[0]
    return GEOD.geometry_area_perimeter(outline)[0]


def test_a_frame_brings_its_system():
    frame = geopandas.GeoDataFrame(
        {"day": [np.datetime64("2020-01-01")] * 2}, geometry=[box(0, 0, 4, 60), None], crs=4326
    )
    for shape in frame, frame.geometry:
        domain = ff.Domain(shape)
        assert (domain.geographic, domain.crs.to_epsg(), domain.unit) == (True, 4326, "m")
        assert domain.volume == pytest.approx(ground_area(box(0, 0, 4, 60), 4326), rel=1e-8)
    assert ff.Domain(frame, geographic=False).volume == pytest.approx(240)


def test_any_geo_interface_is_a_shape():
    ring = [[0, 0, 9, 1], [2, 0, 9], [2, 1], [0, 0, 9, 1]]
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}

    class Layer:
        __geo_interface__ = {"type": "FeatureCollection", "features": [feature]}  # noqa: RUF012

    assert (ff.Domain(Layer()).volume, ff.Domain(Layer()).crs) == (pytest.approx(1), None)


@pytest.mark.parametrize(
    ("shape", "crs", "unit"),
    [
        (PARCEL, 32633, "m"),
        (box(2e6, 2e6, 6e6, 5e6), 3035, "m"),
        (box(1e6, 2e5, 1.01e6, 2.1e5), 2263, "US survey foot"),
    ],
)
def test_an_even_scale_leaves_the_numbers_alone(shape, crs, unit):
    domain = ff.Domain(shape, crs=crs)
    assert (domain.volume, domain.crs.to_epsg(), domain.unit) == (pytest.approx(shape.area, rel=1e-12), crs, unit)


MAPS = {
    "Mercator": (shapely.Polygon([(0, 0), (3e6, 1e6), (1e6, 9e6)], [[(1e6, 2e6), (1.5e6, 2e6), (1e6, 3e6)]]), 3857),
    "two parts": (box(0, 0, 1e3, 1e3) | box(0, 8e6, 1e3, 8.001e6), 3857),
    "round the pole": (box(-2e6, -1e6, 2e6, 3e6), 3031),
    "over the antimeridian": (box(2e6, -3e6, 5e6, 1e6), 3832),
    "grads from Paris": (box(1e5, 1.7e6, 1.1e6, 2.7e6), 27572),
}


@pytest.mark.parametrize(("shape", "crs"), MAPS.values(), ids=MAPS)
def test_an_uneven_scale_is_measured_on_the_ground(shape, crs):
    domain = pickle.loads(pickle.dumps(ff.Domain(shape, crs=crs)))
    assert domain.volume == pytest.approx(ground_area(shape, crs), rel=1e-4 if crs == 27572 else 1e-7)
    assert sum(part.volume for part in domain.parts) == pytest.approx(domain.volume, rel=1e-7)
    assert {(part.crs.to_epsg(), part.geographic) for part in domain.parts} == {(crs, False)}
    assert domain.bounds.ravel().tolist() == list(shape.bounds)
    points = ff.sample(domain, 40_000, rng=0)
    assert shapely.intersects_xy(shape, *points.T).all() and domain.contains(points).all()
    (west, south), (east, north) = domain.bounds
    half = shape & box(west, south, east, (south + north) / 2)
    share = shapely.intersects_xy(half, *points.T).mean()
    assert share == pytest.approx(ground_area(half, crs) / domain.volume, abs=0.01)


def test_the_whole_of_web_mercator():
    domain = ff.Domain(box(-EDGE, -EDGE, EDGE, EDGE), crs=3857)
    limit = np.degrees(np.arctan(np.sinh(np.pi)))
    assert domain.volume == pytest.approx(ff.Domain(box(-180, -limit, 180, limit), True).volume, rel=1e-7)
    assert domain.contains(ff.sample(domain, 1000, rng=0)).all()


def test_a_shape_off_its_map_is_refused():
    with pytest.raises(ff.ShapeError, match="off the map"):
        ff.Domain(box(0, 0, 1e9, 1e9), crs=3035)


@pytest.mark.parametrize("step", [1, -1])
def test_a_step_that_may_go_either_way_is_refused_with_both_remedies(step):
    with pytest.raises(ff.ShapeError, match=r"-160 as 200.* vertex at \(0, "):
        ff.Domain([(160, 0), (160, 5), (-160, 5), (-160, 0)][::step], geographic=True)


@pytest.mark.parametrize(("step", "area", "words"), [(1, 101, "kept as a part"), (-1, 100, "hole in nothing")])
def test_a_ring_outside_its_shell_is_reported(step, area, words):
    domain = ff.Domain(shapely.Polygon(box(0, 0, 10, 10).exterior, [box(20, 0, 21, 1).exterior.coords[::step]]))
    assert domain.volume == pytest.approx(area) and words in domain.repairs[0]


def test_a_crossing_is_judged_against_the_whole_shape():
    bow_tie = [(5, 5), (6, 6), (6, 5), (5, 6)]
    domain = ff.Domain(shapely.Polygon(box(0, 0, 100, 100).exterior, [bow_tie]))
    assert domain.volume == pytest.approx(9999.5) and "(5.5, 5.5)" in domain.repairs[0]
    with pytest.raises(ff.ShapeError, match="crosses itself"):
        ff.Domain(shapely.Polygon(box(0, 0, 10, 10).exterior, [bow_tie]))
