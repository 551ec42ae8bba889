"""Move an embedding's vertices until the fluxes that would make its cells' volumes exact are small.

The vertices are too few to give every cell its volume, and need not. An error that changes sign from cell to cell is
removed by a small flux between neighbours. An error that a whole lobe shares must all pass through its neck, whose
cells may be thousands of times smaller. So the step below removes the smooth part of the error and leaves the rough:

    H δx + Bᵀp = 0,    B δx − L p = −(excess volumes).

H is the elastic stiffness, B the derivative of the volumes, and L a Laplacian on the cells. This is the Stokes problem
with linear velocities, constant pressures and a penalty on the pressure's jumps.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fem_flow.core.arrays import Floats
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Strain
from fem_flow.fem.cell_graph import cell_laplacian
from fem_flow.fem.solver import Cholesky


def balanced(
    embedding: Embedding, shear: float, leak: float, allowed: Floats | None = None, care: Floats | float = 1.0
) -> tuple[Embedding, Floats | None]:
    """One such step, with H from the energy of exponent q = `shear`, and L of weight `leak` beside a cell's compliance.

    Also returns the rough excess that the step means to leave, or None if it had to be cut short. Given that as
    `allowed`, the next step removes only what the linearisation missed, and so converges as Newton's method does.
    A cell's `care` divides its part in L, so that less is left to it.
    """
    allowed = np.zeros(len(embedding.mesh.cells)) if allowed is None else allowed
    mesh, state = embedding.mesh, embedding.strain
    energy, newton = embedding.mechanics
    energy, laid = energy.stiffened(shear, 2 * shear), mesh.moved(state.points)
    respond = newton.inverse(state.points, *energy.derivatives(state))
    entries = laid.volumes[:, None, None] * laid.gradients
    columns = mesh.dim * mesh.cells[:, :, None] + np.arange(mesh.dim)
    swell = sparse.csr_array((entries.ravel(), columns.ravel(), np.arange(0, entries.size + 1, entries[0].size)))
    compliance = laid.volumes**2 * energy.compliances(state) / care
    leakage = cell_laplacian(mesh.topology, leak * compliance)
    shares = mesh.volumes / mesh.volume  # only shares count, since the whole is scaled afterwards

    def displacement(pressure: Floats) -> Floats:
        return respond((swell.T @ (pressure - shares @ pressure)).reshape(-1, mesh.dim))

    def schur(pressure: Floats) -> Floats:
        change = swell @ displacement(pressure).ravel()
        return change - shares * change.sum() + leakage @ pressure

    operator, preconditioner = (
        LinearOperator(leakage.shape, action, dtype=float)
        for action in (schur, Cholesky(leakage + sparse.diags_array(compliance)))
    )
    excess = laid.volumes - shares * laid.volume - allowed
    pressure = cg(operator, excess, rtol=1e-3, maxiter=40, M=preconditioner)[0]
    step = -displacement(pressure)
    for length in 0.5 ** np.arange(16):
        trial = Strain.of(mesh, newton.walls.retract(state.points, length * step))
        if not trial.folded and (abs(trial.swelling) < np.maximum(abs(state.swelling), 0.2) + 0.4).all():
            return embedding.at(trial), allowed + leakage @ pressure if length == 1 else None
    return embedding, None
