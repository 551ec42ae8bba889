"""From any fold-free path out of the ball to one of low cost, by quasi-Newton steps on all its meshes at once.

The flow is still solved on the boundaries that result. Steering only chooses them.
"""

from collections import deque

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.geometry.mesh.motion import safe_share
from fem_flow.paths.segment import PathSegment
from fem_flow.paths.spline import halved
from fem_flow.paths.steering.cost import Cost, Material
from fem_flow.paths.steering.stiffness import Stiffness

SLABS = 8  # while steering, and twice that afterwards
WINDING_SLABS = {2: 24, 3: SLABS}  # for a path that turns cells over within those. For a solid, more are too dear.
# μ in each round, by dimension. A soft start lets the path change its course. Tetrahedra lock sooner than triangles.
FIRMNESS = {2: (0.2, 0.5, 1.0, 2.0, 3.0), 3: (0.3, 0.3, 1.0, 1.0)}
STEPS = {2: 15, 3: 30}  # in a round. A solid's stiffness is dearer to update, and further from the Hessian.
# On a fine solid, small cells soon cut each step short, and a fresh stiffness gains more than further steps do.
CELL_STEPS, LEAST_STEPS = 300_000, 8  # in a round
MORE_ROUNDS = {2: 8, 3: 4}  # at the last μ, for a hard shape
WORTH_A_ROUND = 0.8  # the fall in cost after which another is tried. The cost's first term is 4 log(stretch).
MEMORY = 8  # pairs of steps and changes in the gradient that L-BFGS keeps
LEAST_CURVATURE = 0.2  # of what the model foresaw along a step. A flatter pair would send the next step far too far.
SHRINK = 0.4  # of a step that fails. The next search starts two such factors above the last length.
SHORTEST = 1e-4  # share of a step, below which the round has stalled
LEAST_VOLUME = 0.02  # the share of its volume that a cell must keep all through a slab
MOST_HALVED_CELLS = 10_000  # on a larger mesh, twice the solves and memory are too dear for the little that they gain
MOST_CELL_SLABS = 20_000_000  # past which steering would take minutes and gigabytes


def steered(segment: PathSegment) -> tuple[PathSegment, str]:
    """A path from the same sphere to the same target, and how it came about."""
    material, given = Material(segment.mesh(-1)), segment
    stiffness, rounds = Stiffness(material), FIRMNESS[material.target.dim]
    try:
        segment = _evenly_strained(given, SLABS)
        slabs = SLABS if segment.steps == SLABS else WINDING_SLABS[material.target.dim]
        for done, firmness in enumerate([*rounds, *rounds[-1:] * MORE_ROUNDS[material.target.dim]]):
            report("Steering the path", done)
            if segment.steps != slabs:
                segment = _evenly_strained(segment if done else given, slabs)
            if segment.steps * len(material.weights) > MOST_CELL_SLABS:
                return given, "not steered, for its size"
            cost = Cost(material, segment.times, firmness)
            stiffness.update(cost, segment.positions)
            before, segment = segment, _rescaled(segment, _descended(cost, stiffness, segment.positions))
            if done + 1 >= len(rounds) and cost(before.positions)[0] - cost(segment.positions)[0] < WORTH_A_ROUND:
                break
        if not all(_is_safe(segment, *segment.positions[slab : slab + 2]) for slab in range(segment.steps)):
            segment = _evenly_strained(segment, slabs)
    except ConvergenceError:
        return given, "not steered, since some cells are flat to round-off"
    is_cheap = segment.steps < 2 * slabs and len(material.weights) <= MOST_HALVED_CELLS
    return halved(segment) if is_cheap else segment, "steered"


def _descended(cost: Cost, stiffness: Stiffness, positions: Floats) -> Floats:
    """L-BFGS from the stiffness, with a line search that backs away from folds."""
    value, gradient = cost(positions)
    pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
    trust, length, dim = 1.0, 1.0, positions.shape[2]
    affordable = max(CELL_STEPS // len(cost.material.weights), LEAST_STEPS) if dim == 3 else STEPS[dim]
    for _ in range(min(STEPS[dim], affordable)):
        forces, shares = gradient.copy(), []
        for step, change, curvature in reversed(pairs):
            shares.append(np.vdot(step, forces) / curvature)
            forces -= shares[-1] * change
        direction = trust * stiffness(forces)
        for step, change, curvature in pairs:
            direction += (shares.pop() - np.vdot(change, direction) / curvature) * step
        length = min(length / SHRINK**2, 1.0)
        while not (trial := cost(moved := cost.moved(positions, -length * direction)))[0] < value:
            if (length := SHRINK * length) < SHORTEST:
                return positions
        step, change = moved - positions, trial[1] - gradient
        if (curvature := float(np.vdot(step, change))) > LEAST_CURVATURE * length * abs(np.vdot(step, gradient)):
            pairs.append((step, change, curvature))
        # The stiffness is that of the round's start, and overshoots more as the meshes move on.
        trust = min(1.5 * trust, 1.0) if length == 1 else trust * length**0.7
        positions, (value, gradient) = moved, trial
    return positions


def _rescaled(segment: PathSegment, positions: Floats) -> PathSegment:
    """With one volume, and a centroid that moves evenly. Neither changes the stretch."""
    target = segment.mesh(-1)
    meshes = [target.moved(points).scaled_to(target.volume, np.zeros(target.dim)) for points in positions[:-1]]
    centres = meshes[0].centroid + np.outer(segment.times[:-1], target.centroid - meshes[0].centroid)
    centred = [mesh.points + (centre - mesh.centroid) for mesh, centre in zip(meshes, centres, strict=True)]
    return PathSegment(segment.topology, segment.times, np.array([*centred, target.points]))


def _evenly_strained(segment: PathSegment, slabs: int) -> PathSegment:
    """The same way in this many slabs of equal strain, and in more wherever a cell would turn over within one."""
    travelled = np.append(0, (segment.strains + 1e-9).cumsum())
    given = PathSegment(segment.topology, travelled / travelled[-1], segment.positions)
    times, positions, pending = [0.0], [given.positions[0]], np.linspace(1, 0, slabs + 1)[:-1].tolist()
    while pending:
        points = given.mesh_at(pending[-1]).points if pending[-1] < 1 else given.positions[-1]
        if _is_safe(given, positions[-1], points):
            times.append(pending.pop())
            positions.append(points)
        elif pending[-1] - times[-1] > 1e-9:
            pending.append((times[-1] + pending[-1]) / 2)
        else:
            raise ConvergenceError("The path has a fold.")
    return PathSegment(segment.topology, np.array(times), np.array(positions))


def _is_safe(segment: PathSegment, before: Floats, after: Floats) -> bool:
    return safe_share(segment.mesh(0).moved(before), after - before, LEAST_VOLUME) == 1
