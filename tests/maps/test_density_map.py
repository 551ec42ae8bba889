import pickle
from functools import cache

import numpy as np
import pytest
import shapely
import trimesh
from motions import SQUARE
from scipy.stats import qmc

import fem_flow as ff
from fem_flow.core.errors import InputError, LimitError
from fem_flow.core.user_functions import central_differences


@cache
def unit(dim):
    return ff.Domain((SQUARE + 1) / 2 if dim == 2 else trimesh.creation.box(bounds=[[0, 0, 0], [1, 1, 1]]))


def even(dim):
    return qmc.Sobol(dim, seed=0).random_base2(14)


DENSITIES = {  # each with its integral
    "ramp": (2, lambda p: p[:, 0] ** 3, 1 / 4),
    "peak": (2, lambda p: np.exp(-((p - 0.4) ** 2).sum(axis=1) / 2e-4), 2e-4 * np.pi),
    "spot": (2, lambda p: ((p - 0.5) ** 2).sum(axis=1) < 0.04, 0.04 * np.pi),
    "solid ramp": (3, lambda p: p.prod(axis=1), 1 / 8),
}


@pytest.mark.parametrize("name", DENSITIES)
def test_the_law_of_the_images_is_within_the_tolerance(name):
    dim, density, mass = DENSITIES[name]
    tolerance = 0.02 if dim == 2 else 0.06
    g, x = ff.density_map(unit(dim), density, tolerance), even(dim)
    y = g(x)
    # The images have the density 1/det J, so this mean is the total variation distance.
    distance = np.maximum(1 - density(y) / mass * np.linalg.det(g.jacobian(x)), 0).mean()
    assert distance <= tolerance
    assert g.error == pytest.approx(distance, rel=0.25)
    assert g.mass == pytest.approx(mass, rel=5e-3)
    np.testing.assert_allclose(g.inverse(y), x, atol=1e-8)


def test_a_marginal_and_the_jacobian_match_independent_values():
    g, x = ff.density_map(unit(2), lambda p: p[:, 0] ** 3), even(2)
    assert abs(np.sort(g(x)[:, 0]) ** 4 - np.linspace(0, 1, len(x))).max() < 2e-3
    x = 0.01 + 0.98 * x[:500]
    assert np.quantile(abs(g.jacobian(x) - central_differences(g, x, 1e-7)), 0.95) < 1e-5


def test_a_domain_with_a_hole_far_from_the_origin_and_a_saved_copy(tmp_path):
    domain = ff.Domain(shapely.Polygon(SQUARE * 100 + 1e6, [SQUARE * 50 + 1e6]))
    g, x = ff.density_map(domain, lambda p: 1e-200 * (p[:, 0] > 1e6)), ff.sample(domain, 2000, rng=0)
    assert domain.contains(g(x)).all()
    assert (g(x)[:, 0] < 1e6).mean() < 0.01
    g.save(tmp_path / "g.npz")
    for copy in (ff.load_map(tmp_path / "g.npz"), pickle.loads(pickle.dumps(g))):
        np.testing.assert_array_equal(copy(x), g(x))
        assert (copy.mass, copy.error) == (g.mass, g.error)


@pytest.mark.parametrize(
    ("density", "tolerance", "error", "message"),
    [
        (lambda p: p[:, 0] - 0.1, None, InputError, "negative"),
        (lambda p: np.where(p[:, 0] < 0.1, np.nan, 1), None, InputError, "NaN"),
        (lambda p: 0, None, InputError, "zero at all"),
        (lambda p: 1, 0, InputError, "between 0 and 1"),
        (lambda p: p[:, 0], 1e-6, LimitError, "Raise the tolerance"),
    ],
)
def test_bad_densities_and_tolerances_are_refused(density, tolerance, error, message):
    with pytest.raises(error, match=message):
        ff.density_map(unit(2), density, tolerance)


def test_samples_of_a_density_map_have_its_density_or_are_refused():
    g = ff.density_map(ff.Domain([(0, 0), (1, 0), (1, 1), (0, 1)]), lambda p: p[:, 0], tolerance=0.05)
    assert ff.sample(g, 20_000, rng=0)[:, 0].mean() == pytest.approx(2 / 3, abs=0.01)
    with pytest.raises(ff.FemFlowError, match="density itself"):
        ff.sample(g, 100, "blue-noise")
