"""From an embedding to a path: free its boundary, and let the mesh spring back to its rest shape."""

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import UNCONSTRAINED
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Elasticity
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.geometry.mesh.motion import aligned, safe_share

# A strain is the largest |log σ| among the singular values σ of all cells.
NEARLY_AT_REST = 0.3  # below this strain, the straight way to the rest shape is worth testing
CRUSHED = 5.0  # above this strain, firm volumes would lock the cells
FIRM, GENTLE = (1.0, 4.0), (0.5, 0.5)  # exponents (q, k); firm volumes give a flow of less stretch
PATIENCE, LEAST_GAIN = 40, 0.2  # a crushed mesh must lose this much strain in this many steps, or it is locked
MAX_STEPS = 1_000  # a Hilbert curve takes under 200


def released(embedding: Embedding) -> list[Floats]:
    """Newton's iterates, each cut short so that no cell turns over on the straight way to it."""
    mesh, energy = embedding.mesh, Elasticity.of(embedding.mesh)
    newton = Newton(mesh, energy.pattern, UNCONSTRAINED)
    state, frames, strains = embedding.strain, [embedding.points], []
    for step in range(MAX_STEPS):
        report("Finding the path", step)
        now = mesh.moved(state.points)
        strains.append(strain := abs(state.logs).max())
        if strain > CRUSHED and step > PATIENCE and strain > strains[-PATIENCE] - LEAST_GAIN:
            break
        if strain < NEARLY_AT_REST:
            rest = aligned(mesh, now)
            if safe_share(now, rest - now.points) == 1:
                return [*frames, rest]
        before, state = state, newton.free_step(energy.stiffened(*FIRM if strain < CRUSHED else GENTLE), state)
        if state is before:
            break
        frames.append(state.points)
    raise ConvergenceError("No path was found from the disk to this shape. Use elastic_map, which needs none.")
