"""Lower an embedding's energy while the fluxes that would make its cells' volumes exact stay small.

The vertices are too few to give every cell its volume, and need not. An error that changes sign from cell to cell is
removed by a small flux between neighbours. An error that a whole lobe shares must all pass through its neck, whose
cells may be thousands of times smaller. So each step is Newton's for

    (the elastic energy) + ½ rᵀL⁻¹r,

where r holds the cells' excess volumes and L is a Laplacian on the cells. The second term is the cost of the least
fluxes that remove r. With the pressure p = L⁻¹r as a further unknown, the step solves the system in `stokes.py`.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.embedding.elasticity.stokes import Stokes
from fem_flow.fem.cell_graph import CellNetwork, conductances, load
from fem_flow.geometry.mesh.mesh import Mesh

# A load x costs a cell (q² + 4) x²/(2 LEAK) of its energy. With less, the mesh locks; with more, shifts shear.
LEAK = 0.5
MOST_LOAD = 0.9  # a shift needs every load below 1, and stretches without bound on the way there
EASY_LOAD = 0.3  # a cell with more is spared in the next step
MOST_GROWTH = 1.3  # of the worst stretch in one step, which a large pressure would otherwise pay for
ROUND_OFF = 1e-6  # the rise of the Lagrangian that is put down to it, so that a step from the solution is whole
LENGTHS = 0.5 ** np.arange(16)  # the shares of a step that are tried
# In a hard solid each step overloads a few cells, and the next one others. Fluxes can be sent round those instead, but
# that stretches more than a balance does which the steps find by themselves.
PATIENCE, FEW, DETOURS = 6, 0.002, {2: 0, 3: 7}  # after so many steps, for at most this share of cells, so many tries


@dataclass(frozen=True, eq=False)
class Balance:
    """An embedding on its way to balance, under the exponents q = `shear` and k = `bulk`.

    A cell's `care` divides its part in L, so that less flux is left to it. The last step went the share `length` of
    its way, and promised to remove the share `promise` of the energy. It found `pressure`.
    """

    embedding: Embedding
    stokes: Stokes
    shear: float
    bulk: float
    care: Floats | float = 1.0
    length: float = 1.0
    promise: float = np.inf
    pressure: Floats | None = None
    detours: int = 0

    @classmethod
    def of(cls, embedding: Embedding, shear: float, bulk: float) -> Balance:
        return cls(embedding, Stokes(embedding.mechanics[1]), shear, bulk)

    @cached_property
    def fluxes(self) -> Floats:
        """The least that make the volumes of `embedding.reference_mesh` exact."""
        mesh, masses, capacities = self.embedding.mesh, self.embedding.reference_mesh.volumes, self._capacities
        for _ in range(1 + self.detours):
            fluxes = CellNetwork(mesh.topology, capacities).fluxes(masses - mesh.volumes)
            loads = load(mesh.topology, masses, fluxes)
            if not 0 < (loads >= MOST_LOAD).mean() <= FEW:
                break
            capacities = capacities / np.clip(2 * loads, 1, 3) ** 3  # a flux answers slowly to one cell's capacity
        return fluxes

    @property
    def can_shift(self) -> bool:
        """Whether a shift can carry the fluxes."""
        source = self.embedding.reference_mesh
        return bool(load(source.topology, source.volumes, self.fluxes).max() < MOST_LOAD)

    def settled(self, most: int) -> Balance:
        """After as many steps as it takes for a shift to carry the fluxes, but no more than `most`."""
        balance = self
        for step in range(most):
            if balance.length == 0 or balance.can_shift:
                break
            report("Balancing the volumes", step)
            balance = balance.stepped()
            if step + 1 == PATIENCE:
                balance = replace(balance, detours=DETOURS[self.embedding.mesh.dim])
        return balance

    def stepped(self) -> Balance:
        mesh, state, newton = self.embedding.mesh, self.embedding.strain, self.embedding.mechanics[1]
        energy, laid = self._energy, self._laid
        gradient, blocks = energy.derivatives(state)
        solve = self.stokes.solver(laid, gradient, blocks, self._capacities, self._compliances, self.pressure)
        direction, pressure = solve.whole(-gradient, excess := _excess(mesh, laid.volumes))

        # The step follows a parabola, along which neither the boundary's curve nor the volumes' terms of second order
        # are errors.
        hessian, sag = newton.matrix(blocks), newton.constraint.curving(state.points, direction)
        sagged, ahead, behind = (mesh.moved(state.points + step).volumes for step in (sag, direction, -direction))
        swelling = _excess(mesh, sagged + (ahead + behind) / 2 - 2 * laid.volumes)
        bend = sag + solve.smooth(-(hessian @ sag.ravel()).reshape(sag.shape), swelling)[0]

        start, limit = energy.value(state), MOST_GROWTH * state.stretch.max()

        def lagrangian(trial: Strain) -> float:
            swollen = mesh.volumes * np.exp(trial.swelling) - laid.volumes
            return float(np.expm1(energy.value(trial) - start) + pressure @ swollen)

        for length in LENGTHS:
            trial = newton.along(state, direction, bend, length)
            if not trial.folded and trial.stretch.max() < limit and lagrangian(trial) < ROUND_OFF:
                break
        else:
            return replace(self, length=0.0)
        foreseen = conductances(mesh.topology, self._capacities) * (mesh.topology.divergence.T @ pressure)
        if length == 1 or mesh.dim == 3:  # a solid's steps are seldom whole
            # What the parabola missed can exceed the cells of a narrow neck.
            planned = (1 - length) * excess + length * (mesh.topology.divergence @ foreseen)
            missed = _excess(mesh, mesh.moved(trial.points).volumes) - planned
            mended = newton.along(trial, solve.smooth(0 * gradient, missed)[0], 0.0, 1.0)
            trial = trial if mended.folded or mended.stretch.max() > limit else mended
        care = self.care * np.clip(load(mesh.topology, laid.volumes, foreseen) / EASY_LOAD, 1, 1 + length) ** 2
        promise = float(direction.ravel() @ (hessian @ direction.ravel())) / 2
        embedding = self.embedding.at(trial)
        return replace(self, embedding=embedding, care=care, length=length, promise=promise, pressure=pressure)

    @cached_property
    def _laid(self) -> Mesh:
        return self.embedding.mesh.moved(self.embedding.points)

    @cached_property
    def _energy(self) -> Elasticity:
        energy = self.embedding.mechanics[0].stiffened(self.shear, self.bulk)
        return replace(energy, weights=energy.weights * (1 + energy.shortfalls(self.embedding.strain)))

    @cached_property
    def _compliances(self) -> Floats:
        return self._laid.volumes**2 * self._energy.compliances(self.embedding.strain)

    @cached_property
    def _capacities(self) -> Floats:
        """The cells' parts in L. A flux adds a stretch of about its load × the geometric mean of the two aspects."""
        sensitivities = _aspects(self.embedding.mesh) * _aspects(self._laid) / self.embedding.strain.stretch**2
        return LEAK * self._compliances * self.bulk**2 / (self.shear**2 + 4) / (sensitivities * self.care)


def _excess(rest: Mesh, volumes: Floats) -> Floats:
    """Only shares of the volume count, since the whole is scaled afterwards."""
    return volumes - rest.volumes * (volumes.sum() / rest.volume)


def _aspects(mesh: Mesh) -> Floats:
    """Each cell's length over its width, to within a small factor, and 1 if it is regular."""
    spans, gradients = mesh.spans, mesh.gradients
    return np.sqrt(np.einsum("cia,cia->c", spans, spans) * np.einsum("cia,cia->c", gradients, gradients) / 2) / mesh.dim
