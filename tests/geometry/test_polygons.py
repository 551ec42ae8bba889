"""Plane domains: what is repaired, what is refused, and what a domain then offers."""

import pickle
import weakref

import numpy as np
import pytest
import shapely
from support.random_shapes import random_polygon

import fem_flow as ff
from fem_flow.core.errors import InputError, LimitError, ShapeError

ELL = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]], float)
SQUARE = [(0, 0), (4, 0), (4, 4), (0, 4)]


@pytest.mark.parametrize(
    "ring",
    [
        ELL[::-1],
        np.roll(ELL, 2, axis=0),
        np.concatenate([ELL, ELL[:1]]),
        np.repeat(ELL, 3, axis=0),
        np.insert(ELL, 1, [[0.5, 0], [1.25, 0]], axis=0),
        np.insert(ELL, 4, [1, 1 + 1e-13], axis=0),
        np.concatenate([ELL, ELL]),
        np.insert(ELL, 3, [[3, 1.5], [2, 1]], axis=0),
        np.insert(ELL, 1, [[0.5, 0], [0.5, 0.5], [0.5, 0]], axis=0),
        ELL.astype(int).tolist(),
        shapely.LinearRing(ELL),
        shapely.force_3d(shapely.Polygon(ELL), 7),
    ],
)
def test_every_way_to_write_a_ring_gives_the_same_domain(ring):
    domain, clean = ff.Domain(ring), ff.Domain(ELL)
    assert domain.volume == pytest.approx(3, rel=1e-12)
    assert domain.is_ball and not domain.repairs
    np.testing.assert_allclose(domain.inner_boundary[0], clean.inner_boundary[0], atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "area", "parts", "holes"),
    [
        (shapely.Polygon(SQUARE, [[(2, 0), (3, 1), (1, 1)]]), 15, 1, 1),
        (shapely.Polygon([(0, 0), (2, 0), (1, 1), (3, 1), (2, 0), *SQUARE[1:]]), 15, 1, 1),
        (shapely.Polygon(SQUARE, [shapely.box(1, 1, 2, 2).exterior, shapely.box(1.5, 1, 3, 2).exterior]), 14, 1, 1),
        (shapely.Polygon(SQUARE, [shapely.box(3, 1, 5, 2).exterior]), 15, 1, 0),
        (shapely.Polygon(SQUARE, [shapely.box(0, 1, 4, 2).exterior]), 12, 2, 0),
        (shapely.Polygon([(0, 0), (1, 1), (2, 0), (2, 2), (1, 1), (0, 2)]), 2, 2, 0),
        (shapely.MultiPolygon([shapely.box(0, 0, 2, 1), shapely.box(1, 0, 3, 1), shapely.box(3, 0, 4, 1)]), 4, 1, 0),
        (shapely.GeometryCollection([shapely.box(0, 0, 1, 1), shapely.Point(5, 5)]), 1, 1, 0),
    ],
    ids=["hole touches", "ring touches", "holes overlap", "hole sticks out", "hole splits", "pinch", "tiles", "mixed"],
)
def test_the_region_that_a_shape_plainly_bounds(shape, area, parts, holes):
    domain = ff.Domain(shape)
    assert (domain.volume, len(domain.parts), domain.holes) == (pytest.approx(area, rel=1e-14), parts, holes)
    assert domain.inner_mesh(100).volume == pytest.approx(1, rel=1e-12)


def test_a_negligible_crossing_is_repaired_and_reported():
    domain = ff.Domain([(0, 0), (1, 0), (1, 1.001), (1.001, 1), (0, 1)])
    assert domain.volume == pytest.approx(1 + 5e-7, rel=1e-12)
    assert "(1, 1)" in domain.repairs[0] and "+1.0e-06" in domain.repairs[0]


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ([(0, 0), (1, 0), (0, 1), (1, 1)], r"crosses itself at \(0.5, 0.5\)"),
        (np.random.default_rng(0).uniform(size=(5_000, 2)), "crosses itself at"),
        ([(0, 0), (1, 1), (2, 2)], "no area"),
        ([(0, 0), (1, 1)], "no area"),
        ([(1, 1)] * 4, "no area"),
        ([(0, 0), (1, np.nan), (0, 1)], "Vertex 1 .* NaN"),
        ([], "empty"),
        (shapely.Polygon(), "empty"),
        (shapely.LineString(ELL), "points or lines"),
    ],
)
def test_a_shape_that_bounds_no_region_is_refused(shape, words):
    with pytest.raises(ShapeError, match=words):
        ff.Domain(shape)


@pytest.mark.parametrize("shape", ["italy.geojson", None, np.zeros((5, 4)), [[0, 0], [1], [2, 2]], {"x": 1}])
def test_what_is_no_shape_is_refused(shape):
    with pytest.raises(InputError, match="A shape must be"):
        ff.Domain(shape)


def test_sizes_past_the_limits_are_refused():
    with pytest.raises(LimitError, match="vertices"):
        ff.Domain(np.broadcast_to(0.0, (2_000_001, 2)))
    with pytest.raises(LimitError, match="cells"):
        ff.Domain(ELL).inner_mesh(10**9)
    with pytest.raises(LimitError, match="units"):
        ff.Domain(1e200 * ELL)


@pytest.mark.parametrize(("scale", "corner"), [(5, (441871, 6329700)), (2**-20, (0, 0)), (2**-20, (1, 1))])
def test_far_and_tiny_shapes_keep_their_digits(scale, corner):
    ring = scale * ELL + corner
    domain = ff.Domain(ring)
    assert domain.volume == pytest.approx(3 * scale**2, rel=1e-14)
    assert domain.contains(ring).all()
    assert not domain.contains(scale * np.array([1 + 1e-6, 1 + 1e-6]) + corner).any()


def test_parts_come_largest_first_with_their_own_frames():
    shore = shapely.box(0, 0, 5, 5) - shapely.box(1, 1, 4, 4)
    domain = ff.Domain(
        shapely.MultiPolygon([shapely.box(2, 2, 3, 3), shapely.box(9, 9, 9 + 2**-20, 9 + 2**-20), shore])
    )
    assert [part.volume for part in domain.parts] == pytest.approx([16, 1, 2**-40], rel=1e-7, abs=0)
    assert [part.is_ball for part in domain.parts] == [False, True, True]
    assert domain.contains([[0.5, 0.5], [1.5, 1.5], [2.5, 2.5], [np.nan, 0]]).tolist() == [True, False, True, False]
    for part in domain.parts:
        assert part.parts == (part,) and part.inner_simplices.volume == pytest.approx(1, rel=1e-13)


def test_a_domain_is_immutable_and_survives_pickling_bit_for_bit():
    domain = ff.Domain(random_polygon(4))
    copy = pickle.loads(pickle.dumps(domain))
    assert (
        copy.inner_frame.scale == domain.inner_frame.scale
        and (copy.inner_frame.origin == domain.inner_frame.origin).all()
    )
    assert all((ours == theirs).all() for ours, theirs in zip(domain.inner_boundary, copy.inner_boundary, strict=True))
    assert weakref.ref(domain)() is domain and len({domain, copy}) == 2
    with pytest.raises(AttributeError):
        domain.inner_frame = copy.inner_frame


@pytest.mark.parametrize("seed", range(48))
def test_any_valid_polygon_is_taken_and_meshed_exactly(seed):
    polygon = random_polygon(seed)
    domain = ff.Domain(polygon)
    assert domain.volume == pytest.approx(polygon.area, rel=1e-9, abs=0)
    assert (len(domain.parts), domain.holes) == (1, len(polygon.interiors))
    assert domain.contains(shapely.get_coordinates(polygon)).all()
    for mesh in domain.inner_simplices, domain.inner_mesh(200):
        sides = np.diff(mesh.points[mesh.topology.boundary], axis=1)
        assert mesh.volumes.min() > 0 and mesh.volume == pytest.approx(1, rel=1e-10)
        assert np.linalg.norm(sides, axis=2).sum() * domain.inner_frame.scale == pytest.approx(polygon.length, rel=1e-8)
    points = np.random.default_rng(seed).uniform(*domain.bounds, (2000, 2))
    assert (domain.contains(points) == shapely.intersects_xy(polygon, *points.T)).all()
