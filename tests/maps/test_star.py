import pickle

import numpy as np
import pytest
import shapely
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from motions import ELL, SQUARE, circle, sphere

import fem_flow as ff
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.core.user_functions import central_differences
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.cone.disk import _angles
from fem_flow.maps.cone.radial import cone_onto


def assert_sound(g):
    x, size = 0.999 * probe_points(g.reference, 1000), g.domain.inner_frame.scale
    y, jacobians = g(x), g.jacobian(x)
    assert g.domain.contains(y).all()
    np.testing.assert_allclose(g.inverse(y), x, atol=1e-8 * size)
    np.testing.assert_allclose(np.linalg.det(jacobians), 1, atol=1e-8)
    assert np.median(abs(jacobians - central_differences(g, x, 1e-6 * size))) < 1e-4
    assert np.linalg.norm(jacobians, 2, axis=(1, 2)).max() <= g.lipschitz * (1 + 1e-9)
    assert np.linalg.norm(np.linalg.inv(jacobians), 2, axis=(1, 2)).max() <= g.inverse_lipschitz * (1 + 1e-9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(0.1, 1), min_size=4, max_size=40), st.integers(-5, 5), st.floats(-1e3, 1e3))
def test_any_star_polygon_is_mapped_soundly(radii, exponent, offset):
    assert_sound(ff.star_map(ff.Domain((circle(len(radii)) * np.c_[radii] + offset) * 10.0**exponent)))


def test_a_spiky_solid_is_mapped_evenly():
    vertices, faces = sphere(1)
    domain = ff.Domain((vertices * np.random.default_rng(0).uniform(0.6, 1, (len(vertices), 1)) + 5, faces))
    g = ff.star_map(domain)
    assert_sound(g)
    centroid = domain.inner_frame.to_user(domain.inner_simplices.centroid[None])[0]
    np.testing.assert_allclose(g(probe_points(g.reference, 100_000)).mean(axis=0), centroid, atol=4e-3)


@pytest.mark.filterwarnings("error")
def test_a_tetrahedron_is_mapped_quietly_and_its_cone_is_saved(tmp_path, monkeypatch):
    """Seen from the centre, its longest edges span more than 120°."""
    g = ff.star_map(ff.Domain((np.r_[np.zeros((1, 3)), np.eye(3)], [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])))
    assert_sound(g)
    g.save(tmp_path / "g.npz")
    monkeypatch.delattr("fem_flow.maps.cone.radial.fitted_cone")
    x = probe_points(g.reference, 50)
    np.testing.assert_array_equal(ff.load_map(tmp_path / "g.npz")(x), g(x))


def test_the_centre_is_deep_in_the_kernel_or_as_given():
    np.testing.assert_allclose(ff.star_map(ff.Domain(ELL)).center, [-0.5, -0.5], atol=1e-3)
    np.testing.assert_allclose(ff.star_map(ff.Domain(SQUARE * [5, 1])).center, [0, 0], atol=1e-3)
    np.testing.assert_allclose(ff.star_map(ff.Domain(ELL), [-0.2, -0.7])([0, 0]), [[-0.2, -0.7]])


def test_a_fine_regular_polygon_is_hardly_stretched_and_can_be_certified():
    g = ff.star_map(ff.Domain(circle(200)))
    assert 1 <= g.lipschitz < 1.01
    assert ff.certify(g).theorem_steps is not None


def test_saving_and_pickling_give_the_same_points(tmp_path):
    g = ff.star_map(ff.Domain(ELL))
    g.save(tmp_path / "g.npz")
    x = probe_points(g.reference, 50)
    for copy in (ff.load_map(tmp_path / "g.npz"), pickle.loads(pickle.dumps(g))):
        np.testing.assert_array_equal(copy(x), g(x))


@pytest.mark.parametrize(
    ("shape", "center", "error", "message"),
    [
        (shapely.box(0, 0, 3, 2) - shapely.box(1, 1, 2, 2), None, ShapeError, "not star-shaped"),
        (shapely.Polygon(SQUARE, [SQUARE / 2]), None, ShapeError, "not star-shaped"),
        (shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1), None, ShapeError, "2 parts"),
        (ELL, [0.5, -0.5], ShapeError, "hidden from"),
        (ELL, [np.nan, 0], InputError, "one point"),
    ],
)
def test_other_shapes_and_centres_are_refused(shape, center, error, message):
    with pytest.raises(error, match=message):
        ff.star_map(ff.Domain(shape), center)


def test_a_seam_that_would_take_too_many_facets_is_refused(monkeypatch):
    monkeypatch.setattr("fem_flow.maps.cone.fitting.MOST_ADDED", 2_000)
    ball = trimesh.creation.icosphere(2)
    with pytest.raises(ff.ConvergenceError, match="over 2,320 facets"):
        cone_onto(np.array(ball.vertices), np.array(ball.faces), stretch=1e9)


def test_the_disks_angles_are_those_of_arctan2():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(10_000, 2)) * 10 ** rng.uniform(-20, 2, (10_000, 2))
    points = np.vstack([points, [[0, 0], [1, 0], [0, 1], [0, -1], [-1, 0.0], [-1, -0.0]]])
    np.testing.assert_allclose(_angles(points.ravel()), np.arctan2(points[:, 1], points[:, 0]), rtol=2e-15, atol=0)
