import pickle
import re

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from motions import ELL, SQUARE, circle, sphere, swirl, turned

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError, InputError, ShapeError


def follow(boundary, steps=8, cells=200, **options):
    return ff.DomainPath.from_boundary(boundary, steps, cells, **options)


def covered(mesh):
    return shapely.union_all(shapely.polygons(mesh.points[mesh.cells]))


def gap(mesh, ring):
    return covered(mesh).symmetric_difference(shapely.Polygon(ring)).area


def test_a_mild_motion_keeps_one_mesh_on_the_given_boundary():
    def ring(t):
        return turned(ELL, t) + np.array([3 * t, 0])

    path = follow(ring)
    assert len(path.inner_segments) == 1
    np.testing.assert_array_equal(path.times, np.arange(9) / 8)
    assert max(gap(mesh, ring(t)) for t, mesh in zip(path.times, path.meshes, strict=True)) < 1e-12
    assert path.domain.contains(ring(1)).all()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(path)).meshes[3].points, path.meshes[3].points)


def test_a_strong_motion_is_remeshed_on_the_same_boundary_and_volume():
    path = follow(swirl)
    assert len(path.inner_segments) > 1
    assert set(np.arange(9) / 8) <= set(path.times)
    np.testing.assert_allclose([mesh.volume for mesh in path.meshes], path.reference.volume, rtol=1e-12)
    assert min(mesh.quality.min() for mesh in path.meshes) > 0.1
    for before, after in zip(path.inner_segments, path.inner_segments[1:], strict=False):
        assert before.times[-1] == after.times[0]
        assert covered(before.mesh(-1)).symmetric_difference(covered(after.mesh(0))).area < 1e-12


def test_a_fast_turn_gets_more_steps_and_no_new_mesh():
    path = follow(lambda t: turned(ELL, 2 * np.pi * t), steps=2)
    assert len(path.inner_segments) == 1
    assert len(path.times) > 22


def test_a_small_drift_is_scaled_away_and_a_large_one_only_on_request():
    assert follow(lambda t: SQUARE * [1 + t / 100, 1]).drift == pytest.approx(0.01)
    with pytest.raises(ShapeError, match=r"\+50\.0% at t = 1\b.*rescale=True"):
        follow(lambda t: SQUARE * [1 + t / 2, 1])
    path = follow(lambda t: SQUARE * [1 + 3 * t, 1], rescale=True)
    np.testing.assert_allclose(path.domain.bounds, [[-2, -0.5], [2, 0.5]], atol=1e-12)


@pytest.mark.parametrize("dim", [2, 3])
def test_a_collision_is_reported_with_its_time_and_place(dim):
    def boundary(t):
        if dim == 2:
            return shapely.Polygon(circle(), [circle() / [4, 8] + [1.1 * t, 0]])
        vertices, faces = sphere()
        return np.vstack([vertices, vertices / [4, 8, 8] + [1.1 * t, 0, 0]]), np.vstack([faces, faces + len(vertices)])

    with pytest.raises(ShapeError, match="runs into itself") as caught:
        follow(boundary)
    time, *place = map(float, re.findall(r"-?\d[\d.]*(?:e-\d+)?", str(caught.value)))
    assert time == pytest.approx(0.75 / 1.1, abs=1e-3)
    np.testing.assert_allclose(place, np.eye(dim)[0], atol=1e-3)


@pytest.mark.parametrize(
    "written",
    [
        lambda ring: ring[::-1],
        lambda ring: np.vstack([ring, ring[:1]]),
        lambda ring: np.vstack([ring, ring[:1] + 1e-16]),
        lambda ring: np.repeat(ring, 2, axis=0).tolist(),
        shapely.Polygon,
    ],
)
def test_a_ring_may_be_written_in_any_usual_way(written):
    assert gap(follow(lambda t: written(turned(ELL, t))).meshes[-1], turned(ELL, 1)) < 1e-12


def test_vertices_that_start_on_a_straight_line_may_leave_it():
    def bent(t):
        return [(-1, -1), (0, t / 2 - 1), (1, -1), (1, 1), (0, 1 + t / 2), (-1, 1)]

    assert gap(follow(bent).meshes[-1], bent(1)) < 1e-12


def test_a_coarse_surface_is_subdivided_even_from_a_triangle_soup():
    vertices, faces = sphere(0)
    soup, shear = vertices[faces].reshape(-1, 3), np.outer([0, 1, 0], [1, 0, 0])
    path = follow(lambda t: (soup + t * soup @ shear, np.arange(len(soup)).reshape(-1, 3)), steps=2, cells=1000)
    assert len(path.meshes[0].topology.boundary) > 4 * len(faces)
    assert path.domain.contains(vertices + vertices @ shear).all()
    assert path.domain.volume == pytest.approx(path.reference.volume, rel=1e-12)


def test_every_keyframe_is_met_though_the_way_between_them_loses_area():
    frames = [turned(ELL, angle) for angle in (0, 0.8, 1.6, 1.0)]
    path = follow(frames)
    assert abs(path.drift) < 1e-12
    for k, ring in enumerate(frames):
        assert gap(path.meshes[np.flatnonzero(path.times == k / 3)[0]], ring) < 1e-12


def test_keyframes_with_unequal_vertex_counts_are_matched_by_arc_length():
    target = ELL[::-1] * np.sqrt(4 / 3)
    path = follow([SQUARE, target])
    assert max(gap(path.meshes[0], SQUARE), gap(path.meshes[-1], target)) < 1e-12


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(-6, 6), st.floats(-1e5, 1e5), st.floats(-1.5, 1.5), st.integers(2, 5))
def test_any_shear_at_any_scale_and_place_ends_on_its_target(exponent, offset, strength, waves):
    def boundary(t):
        x, y = circle(200).T
        return (np.column_stack([x, y + t * strength * np.sin(waves * x) / waves]) + offset) * 10.0**exponent

    path = follow(boundary, steps=4)
    assert min(mesh.volumes.min() for mesh in path.meshes) > 0
    ends = np.array([boundary(1).min(axis=0), boundary(1).max(axis=0)])
    np.testing.assert_allclose(path.domain.bounds, ends, rtol=0, atol=1e-3 * 10.0**exponent)


@pytest.mark.parametrize(
    ("boundary", "error", "message"),
    [
        (lambda t: circle(20 + int(8 * t)), InputError, "same vertices"),
        (lambda t: SQUARE * (np.nan if t > 0.5 else 1), InputError, "t = 0.625 .* NaN"),
        (lambda t: SQUARE[[0, 2, 1, 3]], ShapeError, "not a valid polygon"),
        (lambda t: sphere()[0], InputError, "faces too"),
        (lambda t: "square", InputError, "must be an"),
        (lambda t: ELL if t < 0.6 else np.roll(ELL, 2, axis=0), ConvergenceError, "past t = 0.6.*jumps"),
        (lambda t: np.vstack([SQUARE, SQUARE[:1] + t / 1000]), InputError, "coincide"),
        (lambda t: shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1), ShapeError, "2 parts"),
        ([SQUARE, SQUARE[::-1]], ShapeError, "inside out at t = 1"),
        ([SQUARE], InputError, "at least two"),
        (None, InputError, "function of t"),
    ],
)
def test_a_bad_motion_is_refused_with_its_cause(boundary, error, message):
    with pytest.raises(error, match=message):
        follow(boundary)
