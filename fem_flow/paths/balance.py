"""Move an embedding's vertices until the fluxes that would make its cells' volumes exact are small."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fem_flow.core.arrays import Floats
from fem_flow.fem.solver import Cholesky
from fem_flow.paths.embedding import Embedding
from fem_flow.paths.energy import Strain


def projected(embedding: Embedding, exponents, leak: float, power=0.0) -> Embedding:
    """One Gauss–Newton step towards exact volumes."""
    mesh, state = embedding.mesh, embedding.strain
    energy, newton = embedding.mechanics
    energy = energy.stiffened(*exponents)
    laid = mesh.moved(state.points)
    gradient, blocks = energy.derivatives(state)
    respond = newton.inverse(state.points, gradient, blocks)
    columns = mesh.dim * mesh.cells[:, :, None] + np.arange(mesh.dim)
    entries = laid.volumes[:, None, None] * laid.gradients
    swell = sparse.csr_array((entries.ravel(), columns.ravel(), np.arange(0, entries.size + 1, entries[0].size)))
    # How much each cell's volume yields to pressure, were it alone.
    compliance = mesh.volumes**2 / (energy.weights * energy.densities(state) * energy.bulk**2)
    divergence = mesh.topology.divergence
    conductances = leak / (1 / compliance[mesh.topology.inner_pairs]).sum(axis=1)
    leakage = sparse.csr_array(divergence * conductances @ divergence.T)
    excess = laid.volumes - mesh.volumes * (laid.volume / mesh.volume)
    rel = mesh.volumes / mesh.volume

    def displacement(pressure: Floats) -> Floats:
        pressure = pressure - rel @ pressure
        return respond((swell.T @ pressure).reshape(-1, mesh.dim))

    def yielding(pressure: Floats) -> Floats:
        change = swell @ displacement(pressure).ravel()
        return change - rel * change.sum() + leakage @ pressure

    shape = leakage.shape
    precondition = Cholesky(leakage + sparse.diags_array(compliance))
    n = [0]

    def cb(x):
        n[0] += 1

    pressure = cg(
        LinearOperator(shape, yielding, dtype=float),
        excess,
        rtol=1e-3,
        maxiter=30,
        M=LinearOperator(shape, precondition, dtype=float),
        callback=cb,
    )[0]
    step = -displacement(pressure)
    for length in 0.5 ** np.arange(12):
        trial = Strain.of(mesh, newton.walls.retract(state.points, length * step))
        if not trial.folded and abs(trial.swelling).max() < max(abs(state.swelling).max(), 0.3) * 1.1:
            embedding = embedding.at(trial)
            break
    embedding.__dict__["info"] = (n[0], float(length))
    return embedding
