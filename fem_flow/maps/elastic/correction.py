"""From an embedding to an exact map: balance its volumes until a shift can take up the rest."""

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.candidates import sharpened, softened
from fem_flow.embedding.elasticity.balance import balanced
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.fem.cell_graph import CellNetwork
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import quarter
from fem_flow.maps.shift.leg import CorrectedLeg
from fem_flow.maps.shift.shift import load

MAX_STEPS = 120  # a coast with fjords takes some 50, most of them cut short
MOST_LOAD = 0.95
NEAR_ENOUGH = 1.01  # the corrected stretch, over that of the embedding itself

Result = tuple[CorrectedLeg, Embedding]


def exact_leg(embedding: Embedding, levels: int = 0) -> CorrectedLeg:
    """Improve an embedding, quarter its cells `levels` times, and correct its volumes."""
    found: list[Result] = []
    for rival, shear, good_enough in sharpened(embedding):
        if min(map(_stretch, found), default=np.inf) > good_enough and (result := _corrected(rival, shear)):
            found.append(result)
    best = min(found or _by_fallbacks(embedding), key=_stretch, default=None)
    for _ in range(levels):
        best = best and _corrected(best[1].refined(*quarter(best[1].mesh)), 2.0)
    if not best:
        raise ConvergenceError(
            "The embedding's volumes could not be made exact: the shape may have a very narrow neck. Use potential_map."
        )
    return best[0]


def _by_fallbacks(embedding: Embedding) -> list[Result]:
    """The first result, or more while they are cheap and far above the stretch of the embedding itself."""
    found: list[Result] = []
    for tried, fallback in enumerate(softened(embedding), start=1):
        if result := _corrected(*fallback):
            found.append(result)
        dear = tried >= 3 or embedding.mesh.dim == 3
        if found and (dear or min(map(_stretch, found)) < 1.5 * embedding.strain.stretch.max()):
            break
    return found


def _stretch(result: Result) -> float:
    return float(result[0].stretches[0].max())


def _corrected(embedding: Embedding, shear: float) -> Result | None:
    """The best of a sequence of balancing steps, or None if the fluxes stay too large for their cells."""
    target, found, loads = embedding.mesh, [], [(np.inf, np.inf)]
    # Flux is sent round the most stretched cells, where it would cost most, and round those where it did.
    capacities, care = target.volumes / embedding.strain.stretch**2, np.ones(len(target.cells))
    network, allowed, leak = CellNetwork(target.topology, capacities), None, 2.0
    for step in range(MAX_STEPS):
        report("Correcting the volumes", step)
        before, (embedding, allowed) = embedding, balanced(embedding, shear, leak, allowed, care)
        if embedding is before and step:
            break
        source = embedding.reference_mesh
        fluxes, each = _eased(source, target, network, capacities / care)
        loads.append((most := each.max(), each.mean()))
        level = allowed is not None and 0.8 < most / loads[-2][0] < 1.25  # a whole step that changed little
        if most < MOST_LOAD:
            found.append((CorrectedLeg.of(source, target, fluxes), embedding))
            if _is_final(found):
                break
            harm = _harm(found[-1])
        elif _is_stuck(np.array(loads)):
            break
        else:
            harm = np.clip(level * each / 0.7, 1, 2)
        if harm.max() > 1.1:
            care, allowed = care * harm**2, None
            network = CellNetwork(target.topology, capacities / care)
        elif level or (allowed is not None and most < 0.5):
            allowed, leak = None, leak / 2  # that aim is met, so take a stricter one
    return min(found, key=_stretch, default=None)


def _is_final(found: list[Result]) -> bool:
    """Whether the last result is as good as its embedding allows, or the results have stopped improving."""
    stretches = [_stretch(result) for result in found]
    settled = len(found) > 1 and abs(stretches[-1] / stretches[-2] - 1) < 0.002
    stalled = len(found) > 4 and min(stretches[-2:]) > 0.95 * min(stretches[:-2])
    return settled or stalled or stretches[-1] < NEAR_ENOUGH * found[-1][1].strain.stretch.max()


def _is_stuck(loads: Floats) -> bool:
    """From each step's largest and mean load. The worst neck may wait while the others are relieved."""
    recent = 15 if loads[:, 0].min() < 2 else 6
    return len(loads) > recent + 2 and bool((loads[-recent:].min(axis=0) > 0.9 * loads[:-recent].min(axis=0)).all())


def _harm(result: Result) -> Floats:
    """For each cell, the stretch that the shift adds, over what it could add unnoticed; from 1 to 4.

    It is large on slivers, which even a small flux shears.
    """
    corrected, own = result[0].stretches[0], result[1].strain.stretch
    unnoticed = max(1.1 * own.max(), 0.3 * corrected.max())
    return np.clip((corrected - own) / (unnoticed - own), 1, 4)


def _eased(source: Mesh, target: Mesh, network: CellNetwork, capacities: Floats) -> tuple[Floats, Floats]:
    """Fluxes that make the volumes exact, and each cell's load. If a few cells are overloaded, they are spared."""
    for _ in range(4):
        fluxes = network.fluxes(source.volumes - target.volumes)
        loads = load(target.topology, source.volumes, fluxes)
        if not 0.7 < loads.max() < 3:
            break
        capacities = capacities / np.maximum(loads / 0.4, 1) ** 2
        network = CellNetwork(target.topology, capacities)
    return fluxes, loads
