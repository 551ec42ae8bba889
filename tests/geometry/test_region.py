import numpy as np
import pytest
import shapely
import trimesh

from fem_flow.geometry.boundary.membership import Region


def region_of(shape, slack=1e-12):
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    edges = np.concatenate([np.stack([ring.coords[:-1], ring.coords[1:]], axis=1) for ring in rings])
    return Region(edges.reshape(-1, 2), np.arange(2 * len(edges)).reshape(-1, 2), slack)


@pytest.mark.parametrize("seed", range(12))
def test_membership_agrees_with_shapely_on_thin_holed_and_scattered_shapes(seed):
    rng = np.random.default_rng(seed)
    blobs = shapely.union_all(shapely.buffer(shapely.points(rng.random((40, 2))), 0.08, quad_segs=1 + seed % 4 * 9))
    shape = shapely.transform(blobs, lambda p: p @ (rng.normal(size=(2, 2)) * [1, 10.0 ** -(seed % 5)]))
    region, vertices = region_of(shape), shapely.get_coordinates(shape)
    lower, upper = np.reshape(shape.bounds, (2, 2))
    near = vertices + 1e-6 * rng.normal(size=vertices.shape)
    points = np.r_[rng.uniform(2 * lower - upper, 2 * upper - lower, (20_000, 2)), near]
    assert (region.contains(points) == shapely.contains_xy(shape, *points.T)).all()
    assert region.contains(vertices).all()
    assert region.contains(region.facets[:, :2].mean(axis=1)).all()


def test_lattice_points_of_a_block_with_a_cavity_and_a_second_body():
    shells = [trimesh.creation.box(bounds=[[low] * 3, [high] * 3]) for low, high in [(0, 6), (2, 4), (7, 8)]]
    shells[1].invert()
    solid = trimesh.util.concatenate(shells)
    points = np.mgrid[-1:9:0.25, -1:9:0.25, -1:9:0.25].reshape(3, -1).T
    from_centre = abs(points - 3).max(axis=1)
    expected = (from_centre <= 3) & (from_centre >= 1) | (abs(points - 7.5).max(axis=1) <= 0.5)
    assert (Region(solid.vertices, solid.faces, 1e-12).contains(points) == expected).all()


def test_long_slanted_triangles():
    turn = trimesh.transformations.euler_matrix(1, 2, 3)
    solid = trimesh.creation.cylinder(0.3, 2, sections=200, transform=turn)
    points = np.random.default_rng(0).uniform(-1, 1, (10_000, 3))
    expected = (points @ solid.face_normals.T <= (solid.face_normals * solid.triangles[:, 0]).sum(axis=1)).all(axis=1)
    region = Region(solid.vertices, solid.faces, 1e-12)
    assert (region.contains(points) == expected).all()
    assert region.contains(solid.triangles_center).all()
    assert not region.contains(solid.triangles_center + 1e-10 * solid.face_normals).any()


def test_slack_is_a_distance_even_past_a_sharp_tip():
    region = region_of(shapely.Polygon([(0, 0), (1, 0), (0, 1e-4)]), slack=1e-3)
    points = np.array([[1.0009, 0], [1.0011, 0], [0.5, -0.0009], [0.5, -0.0011], [np.nan, 0], [np.inf, 0]])
    assert region.contains(points).tolist() == [True, False, True, False, False, False]
