"""The map that needs no search, on domains that no ball has the shape of."""

from functools import cache

import numpy as np
import pytest
import shapely
from solid_shapes import hollow_cube
from support.soundness import reference_points

import fem_flow as ff
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.density.source import source_map

# Each shape has its centroid at the origin, and comes with the mean of x² over it.
SHAPES = {
    "frame": (lambda: shapely.box(-2, -2, 2, 2) - shapely.box(-1, -1, 1, 1), (4**4 - 2**4) / 12 / (16 - 4)),
    "hollow cube": (hollow_cube, (2**5 - 1) / 12 / (8 - 1)),
}
each = pytest.mark.parametrize("name", SHAPES)


@cache
def onto(name):
    return source_map(ff.Domain(SHAPES[name][0]()), 600)


@each
def test_the_image_is_uniform(name):
    g = onto(name)
    y = g(reference_points(g, 15))
    assert g.domain.contains(y).all()
    np.testing.assert_allclose(y.mean(axis=0), 0, atol=3e-3)
    np.testing.assert_allclose((y**2).mean(axis=0), SHAPES[name][1], rtol=3e-3)


@each
def test_the_map_keeps_volume_and_has_an_inverse(name):
    g = onto(name)
    x = 0.999 * reference_points(g, 10)
    differences = np.stack([g(x + 1e-7 * e) - g(x - 1e-7 * e) for e in np.eye(g.dim)], axis=2) / 2e-7
    assert np.quantile(abs(np.linalg.det(differences) - 1), 0.9) < 1e-5
    assert np.quantile(abs(differences - g.jacobian(x)).max(axis=(1, 2)), 0.9) < 1e-5
    assert abs(g.inverse(g(x)) - x).max() < 1e-8
    assert (g.lipschitz, g.one_to_one, g.route) == (None, False, "flow from a source")


@each
def test_points_of_the_boundary_have_preimages(name):
    g = onto(name)
    rim = g.mesh.points[g.mesh.topology.boundary_vertices]
    np.testing.assert_allclose(g(g.inverse(rim)), rim, atol=1e-2)


def test_a_mesh_of_one_cell_gains_a_vertex_for_the_source():
    g = source_map(ff.Domain(Mesh.from_cells([(0, 0), (3, 0), (0, 3)], [(0, 1, 2)]).to_meshio()))
    np.testing.assert_allclose(g(reference_points(g, 14)).mean(axis=0), 1, atol=2e-3)


def test_several_parts_are_refused():
    with pytest.raises(ShapeError, match="parts"):
        source_map(ff.Domain(shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1)))
