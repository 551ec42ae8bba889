"""The path from the ball to a domain: free the embedded mesh's boundary, and let it spring back to its rest shape."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import NO_WALLS
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.plane.disk_and_box import in_disk
from fem_flow.embedding.plane.tree_layout import TreeLayout
from fem_flow.embedding.search import coarse_mesh
from fem_flow.embedding.solid.rounding import rounded
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.refine import quarter, with_midpoints
from fem_flow.paths.frames import aligned, safe_share, stage_through
from fem_flow.paths.stage import Stage

MAX_STEPS = 1_000
PATIENCE = 40  # steps in which the worst strain must fall


def path_from_ball(domain: Domain, cells: int | None = None) -> Stage:
    mesh, levels = coarse_mesh(domain, cells)
    if mesh.dim == 3:
        return stage_through(*rounded(mesh))
    try:
        embedding = in_disk(mesh)
        stage = stage_through(embedding.mesh, _released(embedding))
    except ConvergenceError:
        tree = TreeLayout(domain.simplices)
        stage = stage_through(tree.mesh, tree.frames())
        levels = max(int(np.log(len(mesh.cells) * 4**levels / len(tree.mesh.cells)) / np.log(4)), 0)
    mesh, positions = stage.mesh(-1), stage.positions
    for _ in range(levels):
        mesh, halved = quarter(mesh)
        positions = np.array([with_midpoints(points, halved) for points in positions])
    return Stage(mesh.topology, stage.times, positions)


def _released(embedding: Embedding) -> list[Floats]:
    """Newton's iterates, each cut short so that no cell turns over on the straight way to it."""
    mesh, energy = embedding.mesh, embedding.mechanics[0]
    newton = Newton(mesh, energy.pattern, NO_WALLS)
    state, frames, strains = embedding.strain, [embedding.points], []
    for step in range(MAX_STEPS):
        report("Finding the path", step)
        now = mesh.moved(state.points)
        strains.append(strain := abs(state.logs).max())
        if strain > 5 and step > PATIENCE and strain > strains[-PATIENCE] - 0.2:
            break
        if strain < 0.3:
            rest = aligned(mesh, now)
            if safe_share(now, rest - now.points) == 1:
                return [*frames, rest]
        # Firm volumes give a flow of less stretch, but would lock cells that are crushed.
        exponents = (1, 4) if strain < 5 else (0.5, 0.5)
        before, state = state, newton.free_step(energy.stiffened(*exponents), state)
        if state is before:
            break
        frames.append(state.points)
    raise ConvergenceError("No path was found from the disk to this shape. Use elastic_map, which needs none.")
