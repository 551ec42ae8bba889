"""An approximate inverse of the cost's Hessian, which couples all the meshes of a path and is too large to factor.

In time the Hessian is nearly a second difference, which the hierarchical basis of hat functions makes diagonal. That
leaves one elasticity problem in space for each hat. The first hat moves the first mesh, and also has its stretch.

A hat with the gradient D changes a slab's G by (Δh − h̄G) D, where Δh is its rise there and h̄ its mean. Without the
second part, a step would fold the cells wherever G is large, and steering would stall on the shapes that need it most.
"""

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import axes
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.steering.cost import BULK, POWER, Cost, Material
from fem_flow.paths.steering.kernels import add_stiffness

TURNING = 2.0  # times the Gauss–Newton term for the middle mesh, since its cross term with the ends is left out
PRESSED = 1e3  # how much stiffer a vertex on the sphere is across it than along it
INERTIA = 1e-2  # for translations, which cost nothing
LIFT = 1e-12  # of the diagonal, against round-off among cells whose sizes span many decades
MOST_COUPLED = {2: 20_000, 3: 0}  # vertices. Past this, factoring the axes apart saves more than the extra steps cost.


class Stiffness:
    """Call it on a gradient, after `update`. It keeps the symbolic factorisations from one update to the next."""

    def __init__(self, material: Material) -> None:
        self._material, pattern, dim = material, material.pattern, material.target.dim
        self._diagonal = np.flatnonzero(np.repeat(np.arange(pattern.size), np.diff(pattern.starts)) == pattern.columns)
        places = np.arange(len(pattern.columns) * dim**2).reshape(-1, dim, dim)
        self._coupled = sparse.bsr_array((places, pattern.columns, pattern.starts)).tocsr()
        self._all_coupled = pattern.size <= MOST_COUPLED[dim]
        self._factors: dict[int, Cholesky] = {}

    def update(self, cost: Cost, positions: Floats) -> None:
        material, steps = self._material, np.diff(cost.times)
        weights, (a, b, c) = material.weights, cost.moduli
        self._hats = _hats(cost.times)
        # How much each hat moves a slab's ends apart, moves its middle, and moves its first mesh.
        shares = np.array(
            [
                2 * np.diff(self._hats, axis=1) ** 2 / steps,
                TURNING * (self._hats[:, 1:] + self._hats[:, :-1]) ** 2 / (2 * steps),
                (1 + cost.firmness) * self._hats[:, :-1] ** 2 * steps,
            ]
        )
        count, dim = len(material.pattern.columns), material.target.dim
        blocks = [np.zeros((count, dim, dim) if self._is_coupled(hat) else (count, 1, 1)) for hat in range(len(steps))]
        for k in range(len(steps)):
            first, middle = (material.target.moved(at) for at in (positions[k], (positions[k] + positions[k + 1]) / 2))
            ratios = first.volumes / material.target.volumes
            g = (positions[k + 1] - positions[k])[middle.cells].swapaxes(1, 2) @ middle.gradients
            terms = [
                self._blocks(middle, a * weights, b * weights, c * weights),
                self._blocks(middle, a * weights[:, None, None] * (g.swapaxes(1, 2) @ g), 0 * weights, 0 * weights),
                self._blocks(first, 0 * weights, 0 * weights, weights * (ratios + 1 / ratios)),
            ]
            # Where the axes are factored apart, they share the mean of a block's diagonal.
            means = np.einsum("tnaa->tn", whole := np.array(terms))[..., None, None] / dim
            for hat in np.flatnonzero(shares[0, :, k]).tolist():
                blocks[hat] += np.tensordot(shares[:, hat, k], whole if self._is_coupled(hat) else means, 1)
        blocks[0] += self._of_first_mesh(cost, positions)
        rim, normals = self._diagonal[material.rim], positions[0, material.rim]
        blocks[0][rim] += (
            PRESSED / (normals[0] @ normals[0]) * np.einsum("vaa,vb,vc->vbc", blocks[0][rim], normals, normals)
        )
        for hat, matrix in enumerate(blocks):
            self._factor(hat, matrix)

    def __call__(self, forces: Floats) -> Floats:
        loads = np.tensordot(self._hats, forces, 1)
        for hat, load in enumerate(loads):
            load[:] = self._factors[hat](load.ravel() if self._is_coupled(hat) else load).reshape(load.shape)
        return np.tensordot(self._hats.T, loads, 1)

    def _is_coupled(self, hat: int) -> bool:
        return self._all_coupled or hat == 0

    def _of_first_mesh(self, cost: Cost, positions: Floats) -> Floats:
        metrics, tilt = cost.stretch(positions)[2], self._material.tilt
        swelling = BULK / POWER / 2 * np.einsum("caa->c", metrics)
        blocks = self._blocks(self._material.target.moved(positions[0]), 2 * metrics, 0 * swelling, swelling)
        return blocks + tilt.derivatives(positions[0])[1] if tilt else blocks

    def _blocks(self, mesh: Mesh, metrics: Floats, b: Floats, c: Floats) -> Floats:
        pattern = self._material.pattern
        blocks = np.zeros((len(pattern.columns), mesh.dim, mesh.dim))
        metrics = metrics if metrics.ndim == 3 else np.multiply.outer(metrics, np.eye(mesh.dim))
        add_stiffness(axes(mesh.dim), pattern.slots, mesh.gradients, metrics, b, c, blocks)
        return blocks

    def _factor(self, hat: int, blocks: Floats) -> None:
        pattern, target = self._material.pattern, self._material.target
        lifts = LIFT * np.einsum("vaa->v", blocks[self._diagonal]) + INERTIA * target.vertex_volumes
        blocks[self._diagonal] += np.multiply.outer(lifts, np.eye(blocks.shape[1]))
        if self._is_coupled(hat):
            matrix = blocks.take(self._coupled.data), self._coupled.indices, self._coupled.indptr
        else:
            matrix = blocks.ravel(), pattern.columns, pattern.starts
        if hat in self._factors:
            self._factors[hat].refactor(matrix[0])
        else:
            self._factors[hat] = Cholesky(sparse.csr_array(matrix))


def _hats(times: Floats) -> Floats:
    """(steps, times): the ramp that is 1 at the first time, and hats on ever shorter halves. All are 0 at the last."""
    hats, spans = [1 - times], [(0, len(times) - 1)]
    for first, last in spans:
        if last - first > 1:
            middle = (first + last) // 2
            hats.append(np.interp(times, times[[first, middle, last]], [0, 1, 0]))
            spans += [(first, middle), (middle, last)]
    return np.array(hats)
