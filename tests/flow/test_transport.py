import numpy as np
import pytest
import skfem
from scipy.integrate import solve_ivp

from fem_flow.fem.flux import SlabFluxes, balancing_fluxes, swept
from fem_flow.flow.transport import MOST_STRAIN, Transport, limited
from fem_flow.geometry.mesh.barycentric import interpolate, interpolate_tangents
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS


def cube(dim, refinements):
    mesh = (skfem.MeshTri() if dim == 2 else skfem.MeshTet()).refined(refinements)
    return Mesh.from_cells(mesh.p.T, mesh.t.T)


def to_ramp(mesh, order=1):
    """Carries uniform points to the density x + 1/2."""
    masses = np.array([mesh.volumes, mesh.volumes * (0.5 + mesh.centres[:, 0])])
    return Transport(mesh.topology, masses, [balancing_fluxes(mesh, masses[0] - masses[1], order)])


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


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dim", [2, 3])
def test_mass_is_kept_and_the_flow_runs_backward(dim, order):
    mesh, x = cube(dim, 2), np.random.default_rng(1).random((2000, dim))
    transport, (cells, weights) = to_ramp(mesh, order), mesh.locator(x)
    tangents = mesh.gradients[cells]
    transport.carry(cells, weights, tangents=tangents)
    density = transport.masses[1][cells] / mesh.volumes[cells]
    np.testing.assert_allclose(np.linalg.det(interpolate_tangents(mesh, cells, tangents)) * density, 1, atol=1e-10)
    np.testing.assert_allclose(
        carried(mesh, transport, interpolate(mesh, cells, weights), backward=True), x, atol=1e-11
    )


@pytest.mark.parametrize("order", [1, 2])
def test_a_point_on_a_vertex_that_the_flux_circles_stays_there(order):
    mesh = cube(2, 2)
    stream = np.prod(mesh.points * (1 - mesh.points), axis=1)
    fluxes = np.diff(stream[mesh.topology.faces[mesh.topology.inner_sides]], axis=1)[:, 0]
    transport = Transport(
        mesh.topology, np.array([mesh.volumes] * 2), [fluxes if order == 1 else np.c_[fluxes, fluxes]]
    )
    np.testing.assert_allclose(carried(mesh, transport, np.array([[0.5, 0.5]])), 0.5, atol=1e-14)


@pytest.mark.parametrize("dim", [2, 3])
def test_order_two_solves_the_ode_of_any_linear_fluxes(dim):
    """Strong random tilts make paths that graze faces and turn back."""
    mesh, rng = cube(dim, 1), np.random.default_rng(0)
    plain, topology = to_ramp(mesh), mesh.topology
    tilts = 0.05 * rng.normal(size=(len(topology.inner_sides), dim))
    fluxes = plain.fluxes[0][:, None] + tilts - tilts.mean(axis=1, keepdims=True)
    transport, (before, after) = Transport(topology, plain.masses, [fluxes]), plain.masses
    outflows, faces = (
        table.reshape(-1, dim + 1, dim) for table in (topology.corner_outflows(fluxes), FACE_CORNERS[dim])
    )

    def velocity(t, x):
        (cell,), (weights,) = mesh.locator(np.clip(x, 0, 1)[None])
        corners = mesh.points[mesh.cells[cell]]
        flow = np.einsum("ij,ij,ija->a", outflows[cell], weights[faces[0]], corners[faces[0]] - corners[:, None])
        return flow / (dim * (before[cell] + t * (after[cell] - before[cell])))

    starts = rng.uniform(0.2, 0.8, (5, dim))
    ends = [solve_ivp(velocity, (0, 1), x, rtol=1e-10, atol=1e-12).y[:, -1] for x in starts]
    np.testing.assert_allclose(carried(mesh, transport, starts), ends, atol=1e-6)
    x = rng.random((20_000, dim))
    np.testing.assert_allclose(carried(mesh, transport, carried(mesh, transport, x), backward=True), x, atol=1e-9)


@pytest.mark.parametrize("dim", [2, 3])
def test_equal_fluxes_at_the_corners_give_the_flow_of_order_one(dim):
    mesh, x = cube(dim, 2), np.random.default_rng(0).random((2000, dim))
    plain = to_ramp(mesh)
    affine = Transport(mesh.topology, plain.masses, np.repeat(plain.fluxes[..., None], dim, axis=2))
    np.testing.assert_allclose(carried(mesh, affine, x), carried(mesh, plain, x), atol=1e-12)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("dim", [2, 3])
def test_the_fluxes_of_a_slab_account_for_each_cell(dim, order):
    before = cube(dim, 2)
    after = before.moved(before.points + 0.1 * np.sin(3 * before.points[:, ::-1])).scaled_to(1)
    sweeps = swept(before, after, before.topology.faces).mean(axis=1).reshape(before.cells.shape)
    np.testing.assert_allclose(sweeps.sum(axis=1), after.volumes - before.volumes, atol=1e-16)
    fluxes = SlabFluxes(before.topology, order)(before, after)
    net = before.topology.divergence @ fluxes.reshape(len(fluxes), -1).mean(axis=1)
    np.testing.assert_allclose(net, before.volumes - after.volumes, atol=1e-15)


@pytest.mark.parametrize(("dim", "levels"), [(2, (3, 4)), (3, (2, 3))])
def test_order_two_converges_to_a_harmonic_potential_at_second_order(dim, levels):
    """h = eˣ cos y, for a moment."""

    def velocity(p):
        return np.exp(p[..., :1]) * np.stack([np.cos(p[..., 1]), -np.sin(p[..., 1]), 0 * p[..., 0]], axis=-1)[..., :dim]

    errors = []
    for mesh in (cube(dim, level) for level in levels):
        after = mesh.moved(mesh.points + 1e-6 * velocity(mesh.points)).scaled_to(1)
        fluxes = SlabFluxes(mesh.topology, 2)(mesh, after)  # relative to a mesh that moves with the fluid
        errors.append(np.sqrt(np.mean(fluxes**2) / np.mean(swept(mesh, after, mesh.topology.faces) ** 2)))
    assert np.log2(errors[0] / errors[1]) > 1.8
    assert errors[1] < {2: 2e-3, 3: 1e-2}[dim]


def test_wild_tilts_are_limited_and_every_balance_is_kept():
    mesh = cube(3, 1)
    fluxes = np.random.default_rng(0).normal(size=(len(mesh.topology.inner_sides), 3))
    mild, wild = 0.01 * mesh.volumes.min() * fluxes, 100 * mesh.volumes.min() * fluxes
    np.testing.assert_allclose(limited(mesh, mild), mild, atol=1e-18)
    tamed = limited(mesh, wild)
    np.testing.assert_allclose(tamed.mean(axis=1), wild.mean(axis=1), atol=1e-14)

    def strain(fluxes):
        tilts = Transport(mesh.topology, np.array([mesh.volumes] * 2), [fluxes - fluxes.mean(axis=1, keepdims=True)])
        shifts = tilts.corner_shifts(0, mesh)
        return abs(np.linalg.eigvals(shifts.swapaxes(1, 2) @ mesh.gradients)).max()

    assert 0.1 * MOST_STRAIN < strain(tamed) <= MOST_STRAIN < strain(wild) / 10


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("dim", [2, 3])
def test_leaps_end_where_steps_do_even_for_paths_that_graze_a_face(dim, backward, monkeypatch):
    mesh, rng = cube(dim, 1), np.random.default_rng(0)
    masses = np.array([mesh.volumes, mesh.volumes * (0.98 + 0.04 * mesh.centres[:, 0])])
    tilts = 0.1 * mesh.volumes.mean() * rng.normal(size=(len(mesh.topology.inner_sides), dim))
    fluxes = balancing_fluxes(mesh, masses[0] - masses[1], 1)[:, None] + tilts - tilts.mean(axis=1, keepdims=True)
    starts, near_faces = rng.integers(len(mesh.cells), size=100_000), rng.dirichlet([0.5] * (dim + 1), 100_000)
    results = []
    for most in (len(mesh.cells), 0):
        monkeypatch.setattr("fem_flow.flow.transport.MOST_LEAPS", most)
        transport = Transport(mesh.topology, masses, [fluxes])
        cells, weights, tangents = starts.astype(np.int32), near_faces.copy(), mesh.gradients[starts]
        transport.carry(cells, weights, backward, tangents)
        results.append((cells, weights, tangents, np.isfinite(transport._leaps[0]).all(axis=(2, 3)).sum()))
    leaping, stepping = results
    assert leaping[3] > len(mesh.cells) / 2
    assert stepping[3] == 0
    np.testing.assert_array_equal(leaping[0], stepping[0])
    np.testing.assert_allclose(leaping[1], stepping[1], atol=1e-12)
    np.testing.assert_allclose(leaping[2], stepping[2], atol=1e-9)
