"""The linear system of a balancing step, for a displacement u and a pressure p in each cell:

    H u + Bᵀp = forces,    B u − L p = −excess.

H is the elastic stiffness, B the derivative of the cells' volumes, and L a Laplacian on the cells. This is the Stokes
problem with linear velocities, constant pressures and a penalty on the pressure's jumps.
"""

from collections.abc import Callable
from functools import cached_property, partial
from threading import Lock
from typing import NamedTuple

import numpy as np
from cvxopt import cholmod
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, minres

from fem_flow.core.arrays import Floats
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.fem.cell_graph import CellNetwork, conductances
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.mesh import Mesh

TOLERANCE, MAX_ITERATIONS = 1e-3, 25  # of conjugate gradients; the next step starts from what they leave
SMOOTH_ITERATIONS = 6  # about one for each lobe behind a neck
_OPTIONS = Lock()  # CHOLMOD's are global

Solve = Callable[[Floats, Floats], tuple[Floats, Floats]]


class Solves(NamedTuple):
    """From forces and excesses to u and p. `smooth` may leave the part of an excess that a short flux can remove."""

    whole: Solve
    smooth: Solve


class Stokes:
    """For one mesh and one constraint.

    In the plane the whole matrix is factored, since each lobe behind a neck would cost an iteration. In space that
    takes many times longer than conjugate gradients on the pressure do.
    """

    def __init__(self, newton: Newton) -> None:
        self._newton, mesh = newton, newton.rest
        self._columns = (mesh.dim * mesh.cells[:, :, None] + np.arange(mesh.dim)).ravel()
        self._factor: Cholesky | None = None

    def solver(
        self,
        laid: Mesh,
        gradient: Floats,
        blocks: Floats,
        capacities: Floats,
        compliances: Floats,
        guess: Floats | None = None,
    ) -> Solves:
        """L is that of `capacities`, `compliances` estimate B H⁻¹Bᵀ, and `guess` is near p."""
        pairs, links = laid.topology.inner_pairs, conductances(laid.topology, capacities)
        diagonal = np.bincount(pairs.ravel(), np.repeat(links, 2)).astype(float)
        diagonal[capacities.argmax()] += capacities.max()  # the whole volume may change a little, and leaks away here
        slopes = laid.volumes[:, None, None] * laid.gradients
        if laid.dim == 2:
            solve = self._factored(laid.points, gradient, blocks, slopes, diagonal, links)
            return Solves(solve, solve)
        across = sparse.csr_array((links, tuple(pairs.T)), (len(diagonal),) * 2)
        leakage = sparse.csr_array(sparse.diags_array(diagonal) - across - across.T)
        return self._iterated(self._newton.inverse(laid.points, gradient, blocks), slopes, leakage, compliances, guess)

    def _factored(
        self, points: Floats, gradient: Floats, blocks: Floats, slopes: Floats, diagonal: Floats, links: Floats
    ) -> Solve:
        newton, size, project = self._newton, points.size, self._newton.projection(points)
        along = np.stack([project(np.broadcast_to(axis, points.shape)) for axis in np.eye(2)])
        along = along.take(newton.rest.cells, axis=1)
        slopes = slopes[:, :, :1] * along[0] + slopes[:, :, 1:] * along[1]
        entries = np.concatenate([newton.constrained(points, gradient, blocks), slopes.ravel(), -diagonal, links])
        if self._factor is None:
            pattern = self._upper_pattern()
            self._order = pattern.data
            self._factor = _indefinite(sparse.csr_array((entries[self._order], pattern.indices, pattern.indptr)))
        else:
            self._factor.refactor(entries[self._order])
        factor = self._factor

        def solve(forces: Floats, excess: Floats) -> tuple[Floats, Floats]:
            both = factor(np.append(project(forces), -excess))
            return project(both[:size].reshape(points.shape)), both[size:]

        return solve

    def _upper_pattern(self) -> sparse.csr_array:
        """Of H, Bᵀ, and the diagonal and upper triangle of L. Its entries count these in that order."""
        stiffness, mesh = self._newton.scalar_pattern.tocoo(), self._newton.rest
        cells, pairs = mesh.points.size + np.arange(len(mesh.cells)), mesh.points.size + mesh.topology.inner_pairs
        rows = np.concatenate([stiffness.row, self._columns, cells, pairs[:, 0]])
        columns = np.concatenate(
            [stiffness.col, np.repeat(cells, len(self._columns) // len(cells)), cells, pairs[:, 1]]
        )
        return sparse.csr_array((np.arange(len(rows)), (rows, columns)))

    def _iterated(
        self,
        respond: Callable[[Floats], Floats],
        slopes: Floats,
        leakage: sparse.csr_array,
        compliances: Floats,
        guess: Floats | None,
    ) -> Solves:
        swell = sparse.csr_array((slopes.ravel(), self._columns, np.arange(0, slopes.size + 1, slopes[0].size)))
        push = swell.T

        def displacement(pressure: Floats) -> Floats:
            return respond((push @ pressure).reshape(-1, slopes.shape[2]))

        schur, local, far = (
            LinearOperator(leakage.shape, action, dtype=float)
            for action in (
                lambda pressure: swell @ displacement(pressure).ravel() + leakage @ pressure,
                Cholesky(leakage + sparse.diags_array(compliances)),
                lambda losses: self._network.pressures(losses),
            )
        )

        def solve(method: Callable, forces: Floats, excess: Floats) -> tuple[Floats, Floats]:
            free = respond(forces)
            pressure = method(schur, excess + swell @ free.ravel())[0]
            return free - displacement(pressure), pressure

        # Under `far`, MINRES makes least the fluxes that would carry the residual away.
        return Solves(
            partial(solve, partial(cg, x0=guess, rtol=TOLERANCE, maxiter=MAX_ITERATIONS, M=local)),
            partial(solve, partial(minres, rtol=0, maxiter=SMOOTH_ITERATIONS, M=far)),
        )

    @cached_property
    def _network(self) -> CellNetwork:
        return CellNetwork(self._newton.rest.topology, self._newton.rest.volumes)


def _indefinite(matrix: sparse.csr_array) -> Cholesky:
    """CHOLMOD's simplicial method finds L D Lᵀ, which a matrix with definite blocks of both signs has in any order."""
    with _OPTIONS:
        cholmod.options["supernodal"] = 0
        try:
            return Cholesky(matrix)
        finally:
            del cholmod.options["supernodal"]
