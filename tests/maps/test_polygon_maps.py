"""Both maps from the ball, on polygons."""

import pickle
from functools import cache

import numpy as np
import pytest
import shapely
from motions import ELL, circle
from support.necks import dumbbell, forced_stretch
from support.random_shapes import KINDS, random_polygon
from support.soundness import faults, reference_points, start_of

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError, InputError, LimitError, OutsideError, ShapeError
from fem_flow.embedding.plane.disk_and_box import in_disk
from fem_flow.theory.least_stretch import lipschitz_lower_bound

FRAME = shapely.box(0, 0, 3, 2) - shapely.Point(1, 1).buffer(0.5, quad_segs=4) - shapely.box(2, 0.5, 2.5, 1)
BUILDERS = {
    "potential": ff.potential_map,
    "elastic": ff.elastic_map,
    "box": lambda domain, cells=None: ff.elastic_map(domain, cells, reference="box"),
}
every_map = pytest.mark.parametrize("kind", BUILDERS)


@cache
def on_frame(kind):
    return BUILDERS[kind](ff.Domain(FRAME), 600)


@pytest.mark.parametrize("seed", range(2 * len(KINDS)))
@pytest.mark.parametrize("kind", ["potential", "elastic"])
def test_maps_onto_random_polygons_are_sound(kind, seed):
    polygon = random_polygon(seed)
    g = BUILDERS[kind](ff.Domain(polygon), 300)
    assert faults(g, polygon) == []
    assert start_of(g) == "elastic embedding"
    if kind == "elastic" and not polygon.interiors:
        least = max(forced_stretch(polygon), lipschitz_lower_bound(g.domain))
        assert least <= g.lipschitz < 10 * least  # needles and thin shapes come to 6


def test_a_needle_a_millionth_as_wide_as_long_is_embedded():
    polygon = random_polygon(150)
    g = ff.elastic_map(ff.Domain(polygon), 300)
    assert faults(g, polygon) == []
    assert start_of(g) == "elastic embedding"


@pytest.mark.parametrize(
    ("kind", "failing", "start"),
    [
        ("elastic", [False], "elastic embedding, second start"),
        *((kind, [False, True], "tree layout") for kind in BUILDERS),
    ],
)
def test_a_start_that_fails_gives_way_to_the_next_and_the_route_says_so(kind, failing, start, monkeypatch):
    def faulty(mesh, by_length=False):
        if by_length in failing:
            raise ConvergenceError("stalled")
        return in_disk(mesh, by_length)

    monkeypatch.setattr("fem_flow.embedding.search.in_disk", faulty)
    g = BUILDERS[kind](ff.Domain(FRAME), 300)
    assert faults(g, FRAME) == []
    assert start_of(g) == start
    assert g.route in repr(g)


def test_an_iteration_that_stops_at_its_cap_says_so(monkeypatch):
    assert "cap" not in on_frame("elastic").route
    monkeypatch.setattr("fem_flow.embedding.elasticity.embedding.MAX_STEPS", 1)
    assert "relaxation stopped at its cap of 1 steps" in ff.elastic_map(ff.Domain(FRAME), 300).route


def test_a_neck_between_equal_lobes_forces_the_diameter_over_its_width():
    shape = dumbbell(0.01, 0.2, 1)
    assert forced_stretch(shape) == pytest.approx(2 * np.sqrt(shape.area / np.pi) / 0.01, rel=1e-3)


@pytest.mark.parametrize(("width", "length", "lobe"), [(0.001, 0.2, 1), (0.005, 3, 0.3), (0.003, 4, 0.2)])
def test_a_narrow_corridor_gets_nearly_the_stretch_that_it_forces(width, length, lobe):
    shape = dumbbell(width, length, lobe)
    g = ff.elastic_map(ff.Domain(shape))
    assert g.route.startswith("elastic embedding;") and "balanced, then sharpened" in g.route
    assert 1 <= g.lipschitz / forced_stretch(shape) < 2.5


@every_map
def test_holes_are_reached_through_slits(kind):
    assert faults(on_frame(kind), FRAME) == []
    assert not on_frame(kind).one_to_one


@every_map
def test_the_jacobian_matches_differences(kind):
    g = on_frame(kind)
    x = 0.999 * reference_points(g, 10)
    differences = np.stack([g(x + 1e-7 * e) - g(x - 1e-7 * e) for e in np.eye(2)], axis=2) / 2e-7
    assert np.quantile(abs(differences - g.jacobian(x)).max(axis=(1, 2)), 0.95) < 1e-6


@every_map
def test_boundary_points_are_inside_and_others_are_counted(kind):
    g = on_frame(kind)
    corners = shapely.get_coordinates(FRAME)
    assert g.reference.contains(g.inverse(corners)).all()
    rim = g.reference.from_unit_cube(np.column_stack([np.ones(50), np.linspace(0, 1, 50)]))
    assert g.domain.contains(g(np.vstack([rim, [0, 0]]))).all()
    with pytest.raises(OutsideError, match=r"2 of 3 points .* reference; the first is row 1"):
        g([(0, 0), (9, 0), (np.nan, 0)])
    with pytest.raises(OutsideError, match=r"1 of 1 points .* domain"):
        g.inverse([1, 1])
    assert g(np.empty((0, 2))).shape == (0, 2)


@every_map
def test_results_depend_on_neither_threads_nor_pickling(kind, monkeypatch):
    g = on_frame(kind)
    x = reference_points(g, 17)
    monkeypatch.setenv("FEM_FLOW_THREADS", "3")
    expected = g(x)
    monkeypatch.setenv("FEM_FLOW_THREADS", "1")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(g))(x), expected)


@pytest.mark.parametrize("kind", ["potential", "elastic"])
def test_a_large_mesh_is_reached_by_quartering(kind):
    g = BUILDERS[kind](ff.Domain(ELL), 10_000)
    assert 8_000 < len(g.inner_mesh.cells) < 14_000
    assert faults(g, shapely.Polygon(ELL)) == []
    x = reference_points(g, 16)
    np.testing.assert_array_equal(g(x)[:100], g(x[:100]))  # the first call sorts its points


@pytest.mark.parametrize("aspect", [1, 4])
def test_an_ellipse_gets_the_least_possible_stretch(aspect):
    g = ff.elastic_map(ff.Domain(circle(256) * [aspect, 1]))
    assert aspect**0.5 <= g.lipschitz <= 1.08 * aspect**0.5  # the diameter grows by √aspect, and an affine map does it
    assert g.one_to_one
    assert g.seam == 0
    assert g.route == "elastic embedding; sharpened, then balanced"


def test_a_rectangle_is_its_own_box():
    g = ff.elastic_map(ff.Domain(shapely.affinity.rotate(shapely.box(0, 0, 9, 1), 30)), 500, reference="box")
    np.testing.assert_allclose(g.reference.sides, [9, 1], rtol=0.01)
    assert g.lipschitz < 1.02


@pytest.mark.parametrize("name", ["horseshoe", "dumbbell"])
def test_the_lipschitz_constant_is_attained_and_near_the_least(name):
    g = ff.elastic_map(ff.read_domain(f"meshes/{name}.geo"))
    seen = np.linalg.norm(g.jacobian(reference_points(g, 17)), 2, axis=(1, 2)).max()
    assert 0.85 * g.lipschitz < seen <= g.lipschitz
    assert 1 <= g.lipschitz / lipschitz_lower_bound(g.domain) < 1.6


@pytest.mark.parametrize(("lobes", "neck"), [(2, 0.003), (4, 0.005), (6, 0.006)])
def test_lobes_behind_narrow_necks_get_a_stretch_near_that_which_the_neck_forces(lobes, neck):
    string = shapely.box(-0.5, -neck / 2, (lobes - 0.5) * 0.15 * 1.5, neck / 2)
    beads = [shapely.box((1.5 * k + 0.5) * 0.15, -0.075, (1.5 * k + 1.5) * 0.15, 0.075) for k in range(lobes)]
    g = ff.elastic_map(ff.Domain(shapely.union_all([shapely.box(-1, -1, 0, 1), string, *beads])), 500)
    # The cut across the first neck comes from an arc of the disk, which is nearly as long as a semicircle of that area.
    forced = np.sqrt(2 * np.pi * lobes * 0.15**2) / neck
    assert 0.7 * forced < g.lipschitz < 10 * forced


def test_the_elastic_map_reuses_a_path():
    path = ff.DomainPath.from_target(ff.Domain(ELL), 500)
    assert faults(ff.elastic_map(path), shapely.Polygon(ELL)) == []


def test_the_elastic_map_of_a_given_path_starts_from_its_first_domain():
    path = ff.DomainPath.from_boundary(lambda t: circle() * [1 + t, 1 / (1 + t)], steps=4, cells=300)
    g, x = ff.elastic_map(path), 0.9 * circle(7)
    np.testing.assert_allclose(g(x), x * [2, 0.5], atol=1e-2)
    assert g.lipschitz == pytest.approx(2, rel=0.05)


def test_the_flow_stops_part_way_and_keeps_area_there():
    g = on_frame("potential")
    x, times = 0.99 * reference_points(g, 9), g.path.times
    inside_a_slab = (times[5] + times[6]) / 2
    columns = [g(x + 1e-7 * e, inside_a_slab) - g(x - 1e-7 * e, inside_a_slab) for e in np.eye(2)]
    assert np.quantile(abs(np.linalg.det(np.stack(columns, axis=2) / 2e-7) - 1), 0.9) < 1e-6
    frames = list(g.trajectories(x))
    assert len(frames) == len(times)
    np.testing.assert_allclose(frames[6], g(x, times[6]), atol=1e-10)
    np.testing.assert_allclose(frames[6], g(x, times[6] - 1e-10), atol=1e-6)
    np.testing.assert_allclose(frames[-1], g(x), atol=1e-9)


@every_map
def test_bad_arguments_are_refused(kind):
    with pytest.raises(ShapeError, match=r"domain\.parts"):
        BUILDERS[kind](ff.Domain(shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1)))
    with pytest.raises(LimitError):
        BUILDERS[kind](ff.Domain(ELL), 10**9)
    with pytest.raises(InputError, match="shape"):
        on_frame(kind)(np.zeros((4, 3)))
