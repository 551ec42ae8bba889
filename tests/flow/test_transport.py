import numpy as np
import pytest
import skfem
from scipy.integrate import solve_ivp

from fem_flow.fem.flux import NeumannFlow, StreamFlow, balancing_fluxes, swept_volumes
from fem_flow.flow.transport import Transport
from fem_flow.geometry.mesh.barycentric import interpolate, interpolate_tangents
from fem_flow.geometry.mesh.mesh import Mesh


def cube(dim, refinements):
    mesh = (skfem.MeshTri() if dim == 2 else skfem.MeshTet()).refined(refinements)
    return Mesh.from_cells(mesh.p.T, mesh.t.T)


def to_ramp(mesh):
    """Carries uniform points to the density x + 1/2."""
    masses = np.array([mesh.volumes, mesh.volumes * (0.5 + mesh.centres[:, 0])])
    return Transport(mesh.topology, masses, [balancing_fluxes(mesh, masses[0] - masses[1])])


def carried(mesh, transport, points, **options):
    cells, weights = mesh.locator(points)
    transport.carry(cells, weights, **options)
    return interpolate(mesh, cells, weights)


@pytest.mark.parametrize("dim", [2, 3])
def test_the_closed_form_solves_the_raviart_thomas_ode(dim):
    mesh = cube(dim, 1)
    transport = to_ramp(mesh)
    outflows, (before, after) = mesh.topology.outflows(transport.fluxes[0]), transport.masses

    def velocity(t, x):
        (cell,), _ = mesh.locator(np.clip(x, 0, 1)[None])
        mass = before[cell] + t * (after[cell] - before[cell])
        return outflows[cell] @ (x - mesh.points[mesh.cells[cell]]) / (dim * mass)

    starts = np.random.default_rng(0).uniform(0.2, 0.8, (6, dim))
    ends = [solve_ivp(velocity, (0, 1), x, rtol=1e-10, atol=1e-12).y[:, -1] for x in starts]
    np.testing.assert_allclose(carried(mesh, transport, starts), ends, atol=1e-7)


@pytest.mark.parametrize(("dim", "levels"), [(2, (3, 5)), (3, (2, 3))])
def test_the_flow_converges_to_the_monotone_map(dim, levels):
    x = np.random.default_rng(0).random((4000, dim))
    exact = np.column_stack([np.sqrt(0.25 + 2 * x[:, 0]) - 0.5, x[:, 1:]])
    errors = [abs(carried(mesh, to_ramp(mesh), x) - exact).mean() for mesh in (cube(dim, k) for k in levels)]
    assert np.log2(errors[0] / errors[1]) / (levels[1] - levels[0]) > 0.8
    assert errors[1] < 5e-3


@pytest.mark.parametrize("dim", [2, 3])
def test_mass_is_kept_and_the_flow_runs_backward(dim):
    mesh, x = cube(dim, 2), np.random.default_rng(1).random((2000, dim))
    transport, (cells, weights) = to_ramp(mesh), mesh.locator(x)
    tangents = mesh.gradients[cells]
    transport.carry(cells, weights, tangents=tangents)
    density = transport.masses[1][cells] / mesh.volumes[cells]
    np.testing.assert_allclose(np.linalg.det(interpolate_tangents(mesh, cells, tangents)) * density, 1, atol=1e-10)
    np.testing.assert_allclose(
        carried(mesh, transport, interpolate(mesh, cells, weights), backward=True), x, atol=1e-11
    )


def test_a_point_on_a_vertex_that_the_flux_circles_stays_there():
    mesh = cube(2, 2)
    stream = np.prod(mesh.points * (1 - mesh.points), axis=1)
    fluxes = np.diff(stream[mesh.topology.faces[mesh.topology.inner_sides]], axis=1)[:, 0]
    transport = Transport(mesh.topology, np.array([mesh.volumes] * 2), [fluxes])
    np.testing.assert_allclose(carried(mesh, transport, np.array([[0.5, 0.5]])), 0.5, atol=1e-14)


@pytest.mark.parametrize("dim", [2, 3])
def test_swept_volumes_account_for_each_cell(dim):
    before = cube(dim, 2)
    after = before.moved(before.points + 0.1 * np.sin(3 * before.points[:, ::-1]))
    swept = swept_volumes(before, after, np.arange(before.cells.size)).reshape(before.cells.shape)
    np.testing.assert_allclose(swept.sum(axis=1), after.volumes - before.volumes, atol=1e-16)


@pytest.mark.parametrize(("kind", "dim"), [(StreamFlow, 2), (NeumannFlow, 2), (NeumannFlow, 3)])
def test_fluxes_converge_to_those_of_a_harmonic_potential(kind, dim):
    errors = []
    for level in (2, 3):
        mesh = cube(dim, level + (dim == 2))
        topology, middles = mesh.topology, mesh.points[mesh.topology.faces].mean(axis=1)
        areas = -(dim * mesh.volumes[:, None, None] * mesh.gradients).reshape(-1, dim)
        exact = middles[:, 0] * areas[:, 0] - middles[:, 1] * areas[:, 1]  # h = (x² − y²)/2
        fluxes = kind(topology)(mesh, exact[topology.twins < 0])
        net = topology.outflows(fluxes).ravel() + exact * (topology.twins < 0)
        assert abs(net.reshape(mesh.cells.shape).sum(axis=1)).max() < 1e-14
        errors.append(np.linalg.norm(fluxes - exact[topology.inner_sides]) / np.linalg.norm(exact))
    assert errors[1] < max(0.6 * errors[0], 1e-12)
    assert errors[1] < 0.03
