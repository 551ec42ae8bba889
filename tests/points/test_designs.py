"""Any first rows of a sample are a design of their own."""

import numpy as np
import pytest
import shapely
import trimesh
from scipy import stats
from scipy.spatial import cKDTree

import fem_flow as ff
from fem_flow import RouteWarning, sample_route
from fem_flow.maps.density import map as density_maps
from fem_flow.maps.density import source as source_maps
from fem_flow.maps.elastic import map as elastic_maps
from fem_flow.points import warps

ELL = shapely.Polygon([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
PARTS = [ELL, shapely.box(3, 0, 4, 1), shapely.box(3, 1.5, 3.2, 1.8)]


@pytest.fixture(scope="module")
def islands():
    return ff.Domain(shapely.MultiPolygon(PARTS))


def eastward(points):
    return 1 + points[:, 0]


def fail(*_, **__):
    raise ff.ConvergenceError("No luck.")


@pytest.mark.parametrize("method", ["sobol", "halton"])
@pytest.mark.parametrize(
    "options", [{}, {"density": eastward}, {"density": eastward, "density_bound": 5}, {"density": [[1, 2], [0, 3]]}]
)
def test_a_longer_sample_begins_with_the_shorter(islands, method, options):
    long = ff.sample(islands, 20_000, method, rng=5, **options)
    for n in (1, 60):
        assert np.array_equal(ff.sample(islands, n, method, rng=5, **options), long[:n])


@pytest.mark.parametrize("method", ["sobol", "halton"])
def test_every_beginning_shares_its_points_among_the_parts(islands, method):
    points = ff.sample(islands, 300, method, rng=0)
    for part in PARTS:
        expected = np.arange(1, 301) * part.area / islands.volume
        assert abs(shapely.intersects_xy(part, *points.T).cumsum() - expected).max() < 4  # random sites stray by 10


def test_each_site_is_uniform_whatever_its_row(islands):
    sites = np.array([ff.sample(islands, 3, "halton", rng=seed) for seed in range(400)])
    for x in sites[:, :, 0].T:
        west = shapely.area(shapely.box(-1, -1, x, 3) & shapely.MultiPolygon(PARTS)) / islands.volume
        assert stats.kstest(west, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("body", [ff.Torus(2), ff.Domain(ELL), ff.Ball([0, 0, 0], 1)])
def test_every_beginning_of_blue_noise_is_spread_out(body):
    points, probes = ff.sample(body, 1500, "blue-noise", rng=0), ff.sample(body, 4000, rng=1)
    for n in (20, 77, 300, 1100):
        spacing = (body.volume / n) ** (1 / body.dim)
        assert cKDTree(points[:n]).query(probes)[0].max() < 1.8 * spacing  # rows sorted in space leave 4 or more


def test_routes_are_named(islands):
    assert sample_route(islands) == "a triangulation"
    assert sample_route(islands, "halton").startswith("the elastic map from a Box")
    assert sample_route(islands, "halton").endswith("; a triangulation of the small parts")
    assert sample_route(islands.parts[0], "sobol", eastward).endswith("then the density map")
    assert sample_route(islands.parts[0], "sobol", eastward, density_bound=3).endswith("then rejection")
    assert sample_route(islands, "sobol", [[1, 2]]) == "the image's pixels"
    assert sample_route(ff.Domain(trimesh.creation.box())) == "rejection from small boxes that cover it"


def test_a_solid_gets_the_map_that_repays_its_cost():
    ring, brick = trimesh.creation.annulus(0.5, 1, 1, sections=8), trimesh.creation.box([1, 1, 2])
    assert "elastic" in sample_route(ff.Domain(brick), "sobol")
    assert sample_route(ff.Domain(ring), "sobol").startswith("the source map")
    plate = ff.Domain(trimesh.creation.box([10, 10, 0.2]))
    assert sample_route(plate, "sobol").startswith("slices")
    assert ff.sample(plate, 4096, "sobol", rng=0).var(axis=0) == pytest.approx(
        np.array([100, 100, 0.04]) / 12, rel=0.04
    )


def test_a_map_that_cannot_be_built_is_reported_on_every_call(monkeypatch):
    monkeypatch.setattr(elastic_maps, "elastic_map", fail)
    with pytest.warns(RouteWarning, match="the source map.*No luck"):
        assert ff.sample(ff.Domain(ELL), 4096, "sobol", rng=0).mean() == pytest.approx(5 / 6, abs=3e-3)
    monkeypatch.setattr(source_maps, "source_map", fail)
    monkeypatch.setattr(density_maps, "density_map", fail)
    domain = ff.Domain(ELL)
    with pytest.warns(RouteWarning, match="slices.*No luck"):
        assert ff.sample(domain, 4096, "sobol", rng=0).mean() == pytest.approx(5 / 6, abs=3e-3)
    with pytest.warns(RouteWarning) as caught:
        assert sample_route(domain, "sobol", eastward) == "slices of small boxes that cover it, then rejection"
    assert any("Rejection takes the place" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(("method", "route", "error"), [("uniform", "rejection", 0.02), ("sobol", "slices", 1e-3)])
def test_a_detailed_outline_is_not_meshed(method, route, error):
    disc = ff.Domain(shapely.Point(0, 0).buffer(1, warps.MOST_MESHED_VERTICES // 4 + 1))
    assert sample_route(disc, method).startswith(route)
    squares = (ff.sample(disc, 8192, method, rng=0) ** 2).sum(axis=1)
    assert squares.max() <= 1
    assert squares.mean() == pytest.approx(1 / 2, abs=error)
