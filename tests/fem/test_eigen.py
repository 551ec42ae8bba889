from math import pi

import numpy as np
import pytest
import shapely
import trimesh
from scipy.special import jnp_zeros

import fem_flow as ff


def test_closed_forms():
    assert ff.neumann_eigenvalue(ff.Box([0, 0, 0], [1, 4, 2])) == pytest.approx(pi**2 / 16)
    assert ff.neumann_eigenvalue(ff.Ball([0], 2)) == pytest.approx(pi**2 / 16)
    assert ff.neumann_eigenvalue(ff.Ball([0, 0], 1)) == pytest.approx(jnp_zeros(1, 1)[0] ** 2)
    x = ff.neumann_eigenvalue(ff.Ball([0, 0, 0], 1)) ** 0.5
    assert np.tan(x) == pytest.approx(2 * x / (2 - x * x))


def test_a_rectangle_converges_from_above_at_fourth_order():
    domain = ff.Domain(shapely.box(0, 0, 2, 1))
    sizes = [len(domain.inner_mesh(cells).cells) ** -0.5 for cells in (60, 1000)]
    errors = [ff.neumann_eigenvalue(domain, cells) / (pi / 2) ** 2 - 1 for cells in (60, 1000)]
    assert 0 < errors[1] < 1e-6
    assert np.polyfit(np.log(sizes), np.log(errors), 1)[0] == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(
    ("shape", "exact"),
    [
        (shapely.box(-1, -1, 1, 1) - shapely.box(0, 0, 1, 1), 1.47562182408),
        (shapely.box(1e6, 0, 1e6 + 100, 0.1), pi**2 / 1e4),
        (trimesh.creation.box([3, 1, 1]), pi**2 / 9),
    ],
    ids=["re-entrant corner", "thin", "solid"],
)
def test_finite_elements_are_just_above_known_values(shape, exact):
    assert 1 - 1e-9 <= ff.neumann_eigenvalue(ff.Domain(shape)) / exact <= 1.002


def test_nothing_diffuses_between_parts_or_through_a_point():
    assert ff.neumann_eigenvalue(ff.Domain(shapely.box(0, 0, 1, 1) | shapely.box(1, 1, 2, 2))) == 0
    pinched, opened = (shapely.box(0, 0, 4, 4) - shapely.Polygon([(2, y), (3, 3), (1, 3)]) for y in (0, -1e-3))
    assert ff.neumann_eigenvalue(ff.Domain(pinched)) == pytest.approx(ff.neumann_eigenvalue(ff.Domain(opened)), 0.01)


def test_a_neck_forces_the_stretch_of_a_diameter_onto_its_width():
    lobes = shapely.box(0, 0, 1, 1) | shapely.box(2, 0, 3, 1)
    domain = ff.Domain(lobes | shapely.box(1, 0.49, 2, 0.51))
    squeeze = ff.Ball.of_volume(2, domain.volume).diameter / 0.02
    assert 0.95 * squeeze <= ff.lipschitz_lower_bound(domain) <= squeeze


def test_the_lower_bound_on_stretch_is_sharp_for_a_stretched_box():
    domain = ff.Domain(shapely.box(0, 0, 5, 0.2))
    assert ff.lipschitz_lower_bound(domain, ff.Box([0, 0], [1, 1])) == pytest.approx(5)
    assert 5 < ff.lipschitz_lower_bound(domain) <= ff.elastic_map(domain, cells=300).lipschitz
    with pytest.raises(ff.FemFlowError, match="volume"):
        ff.lipschitz_lower_bound(domain, ff.Ball([0, 0], 1))
