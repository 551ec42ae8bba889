"""Shapes on the globe, against PROJ's projections and Karney's geodesic areas."""

import pickle

import numpy as np
import pyproj
import pytest
import shapely
from shapely import box

import fem_flow as ff
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.globe.ellipsoid import WGS84, Ellipsoid
from fem_flow.geometry.globe.projection import Projection

GEOD = pyproj.Geod(ellps="WGS84")
BANDS = pyproj.Proj(proj="cea", ellps="WGS84")
WEDGE = shapely.Polygon([(5, 30), (30, 35), (20, 45), (28, 60), (0, 55)], [[(10, 40), (15, 42), (10, 48)]])


def band(west, south, east, north):
    """The ground area between two meridians and two parallels."""
    return (BANDS(0, north)[1] - BANDS(0, south)[1]) * WGS84.radius * np.radians(east - west)


def uniform_points(domain, count=100_000):
    mesh, rng = domain.inner_simplices, np.random.default_rng(0)
    corners = mesh.points[mesh.cells[rng.choice(len(mesh.cells), count, p=mesh.volumes / mesh.volume)]]
    return domain.inner_frame.to_user(np.einsum("ij,ijk->ik", rng.dirichlet([1, 1, 1], count), corners))


@pytest.mark.parametrize("centre", [(12.0, 42.0), (179.0, -17.0), (0.0, 0.0), (30.0, -90.0)])
def test_the_azimuthal_projection_is_projs_and_inverts(centre):
    ours = Projection(WGS84, True, *centre)
    theirs = pyproj.Proj(proj="laea", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
    plane = np.random.default_rng(0).uniform(-4e6, 4e6, (1000, 2))
    degrees = ours.to_degrees(plane)
    np.testing.assert_allclose(np.column_stack(theirs(*degrees.T)), plane, rtol=0, atol=1e-4)
    np.testing.assert_allclose(ours.to_plane(degrees), plane, rtol=0, atol=3e-8)
    assert abs(degrees[:, 0]).max() <= 180


RING = np.column_stack([np.arange(-180, 180, 30), np.full(12, 70)])
SPLIT = shapely.MultiPolygon([box(170, -10, 180, 10), box(-180, -10, -170, 10)])
TRACED = [(x - 360 * (x > 180), y) for x, y in box(170, -10, 190, 10).segmentize(4).exterior.coords]
STEPPED = shapely.MultiPolygon([box(170, 50, 180, 60), box(-180, 55, -170, 70)])
# Each case is a shape, the same region drawn plainly if it is not, its area, its parts and its holes.
CASES = {
    "strip": (box(0, 0, 10, 80), None, band(0, 0, 10, 80), 1, 0),
    "split at the antimeridian": (SPLIT, None, band(0, -10, 20, 10), 1, 0),
    "split unevenly": (STEPPED, None, band(0, 50, 10, 60) + band(0, 55, 10, 70), 1, 0),
    "jumping the antimeridian": (TRACED, SPLIT, band(0, -10, 20, 10), 1, 0),
    "past 180": (box(170, -10, 190, 10), None, band(0, -10, 20, 10), 1, 0),
    "the same, the other way round": (TRACED[::-1], SPLIT, band(0, -10, 20, 10), 1, 0),
    "the long way": (box(-170, -10, 170, 10).segmentize(170), None, band(0, -10, 340, 10), 1, 0),
    "cap": (box(-180, -90, 180, -60), None, band(0, -90, 360, -60), 1, 0),
    "ring round a pole": (RING, box(-180, 70, 180, 90), band(0, 70, 360, 90), 1, 0),
    "the same, reversed": (np.roll(RING[::-1], 5, axis=0), box(-180, 70, 180, 90), band(0, 70, 360, 90), 1, 0),
    "sector": (box(0, 80, 90, 90), None, band(0, 80, 90, 90), 1, 0),
    "belt": (box(-180, 50, 180, 60), None, band(0, 50, 360, 60), 1, 1),
    "all but a cap": (box(-180, -20, 180, 90), None, band(0, -20, 360, 90), 1, 0),
    "tropics": (box(-180, -23, 180, 23), None, band(0, -23, 360, 23), 1, 0),
    "globe": (box(-180, -90, 180, 90), None, band(0, -90, 360, 90), 1, 0),
    "sea": (box(-180, -90, 180, 90) - box(0, 0, 9, 9), None, band(0, -90, 360, 90) - band(0, 0, 9, 9), 1, 1),
    "antipodes": (box(0, 40, 9, 50) | box(-179, -50, -170, -40), None, 2 * band(0, 40, 9, 50), 2, 0),
    "building": (box(11, 57, 11.0002, 57.0001), None, band(11, 57, 11.0002, 57.0001), 1, 0),
    "wedge": (WEDGE, None, GEOD.geometry_area_perimeter(shapely.orient_polygons(WEDGE.segmentize(0.002)))[0], 1, 1),
}


@pytest.mark.parametrize(("shape", "region", "area", "parts", "holes"), CASES.values(), ids=CASES)
def test_area_is_the_grounds_and_no_point_falls_outside(shape, region, area, parts, holes):
    domain, region = ff.Domain(shape, geographic=True), region or shape
    assert (domain.volume, len(domain.parts), domain.holes) == (pytest.approx(area, rel=1e-8), parts, holes)
    assert sum(part.volume for part in domain.parts) == pytest.approx(area, rel=1e-8)
    assert domain.bounds.ravel().tolist() == list(region.bounds)
    points = uniform_points(domain)
    assert shapely.intersects_xy(region, *points.T).all() and domain.contains(points).all()
    # The true outline is beyond the mesh, but within the frame's slack of it.
    rim = shapely.get_coordinates(region.segmentize(region.length / 500))
    inner = shapely.union_all(shapely.polygons(domain.inner_simplices.points[domain.inner_simplices.cells]))
    assert (
        shapely.distance(inner, shapely.points(domain.inner_frame.to_inner(rim))).max()
        <= domain.inner_frame.slack
        < 3e-4
    )
    assert domain.contains(rim).all() and len(domain.inner_boundary[0]) < 2_000


@pytest.mark.parametrize("seed", range(10))
def test_a_hairline_spike_leaves_no_part(seed):
    tip = np.random.default_rng(seed).uniform([33, -20], [36, -10])
    ring = [
        (30, -20),
        (32, -20),
        (32, -15),
        tip,
        np.add(tip, [32, -15 + 2e-8]) / 2,
        (32, -14.9999999),
        (32, -10),
        (30, -10),
    ]
    domain = ff.Domain(ring, geographic=True)
    assert len(domain.parts) == 1 and domain.volume == pytest.approx(band(30, -20, 32, -10), rel=1e-6)


def test_points_are_uniform_by_ground_area():
    points = uniform_points(ff.Domain(box(0, 0, 10, 80), geographic=True))
    assert (points[:, 1] > 40).mean() == pytest.approx(band(0, 40, 10, 80) / band(0, 0, 10, 80), abs=0.005)


def test_each_part_measures_true_lengths():
    for part in ff.Domain(box(0, 60, 1, 61) | box(-120, -5, -119, -4), geographic=True).parts:
        lower, upper = part.inner_frame.to_inner(part.bounds) * part.inner_frame.scale
        assert np.linalg.norm(upper - lower) == pytest.approx(GEOD.inv(*part.bounds.ravel())[2], rel=2e-4)


def test_another_ellipsoid_and_a_pickled_copy():
    domain = ff.Domain(box(0, 0, 90, 90), geographic=Ellipsoid(2.0, 0.0))
    copy, points = pickle.loads(pickle.dumps(domain)), uniform_points(domain, 10)
    assert copy.volume == pytest.approx(2 * np.pi, rel=1e-12) and copy.contains(points).all()
    assert (copy.inner_frame.to_inner(points) == domain.inner_frame.to_inner(points)).all()


def test_metres_are_not_taken_for_degrees():
    with pytest.raises(ShapeError, match="not longitude, latitude"):
        ff.Domain(box(0, 0, 500, 500), geographic=True)


def test_a_flat_domain_is_not_passed_off_as_geographic():
    box = shapely.box(0, 0, 10, 80)
    with pytest.raises(ff.FemFlowError, match="flat already"):
        ff.Domain(ff.Domain(box), geographic=True)
    assert ff.Domain(ff.Domain(box, geographic=True), geographic=True).geographic
