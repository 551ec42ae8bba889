"""From a fold-free embedding to a balanced one of low stretch, by raising the energy's exponent and refining.

`ATTEMPTS` lists the ways, the quicker first. Each gives None if it does not apply, or finds no balance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.embedding.elasticity.balance import Balance
from fem_flow.embedding.elasticity.constraints import Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.geometry.mesh.refine import edges_to_bisect, halve_edges
from fem_flow.geometry.mesh.topology import Topology


class Stage(NamedTuple):
    """So many `steps` at the exponents q = `shear` and k = `bulk`, or fewer if they converge."""

    shear: float
    bulk: float
    steps: int
    refines: bool = False


# The exponent at most doubles from stage to stage, since Newton's step is short on a steep exponential. Where nothing
# else holds the volumes, k = 2q does. The last stage balances. Solids stop lower, as their steps cost far more.
SHARPENING = {
    2: (Stage(4, 8, 3), Stage(6, 12, 3, refines=True), Stage(12, 24, 4, refines=True), Stage(20, 20, 2)),
    3: (
        Stage(2, 4, 15),
        Stage(4, 8, 10),
        Stage(4, 8, 4, refines=True),
        Stage(8, 16, 10, refines=True),
        Stage(8, 12, 3),
    ),
}
# Past this stretch, a high exponent alone would shrink the lobes behind necks by more than a few steps can undo.
MILD_STRETCH = {2: 20.0, 3: 1000.0}
FIRM = (0.5, 2.0)  # volumes count far more than shear, so that a neck bends to make room for its lobe
FIRM_TOLERANCE = 0.002  # one lobe among the hundreds on a coast holds little of the energy
GENTLE = (1.0, 4.0)  # the first balance is under these. A solid starts higher, or its slivers would stray.
LADDER = (Stage(2, 4, 4), Stage(4, 6, 4, refines=True), Stage(8, 10, 4, refines=True), Stage(16, 16, 4))
# In a neck, the few worst cells still count too little at q = 20. On a milder shape more would not pay,
# and on extreme ones it would overflow.
SUMMIT, SUMMIT_FOR = (Stage(32, 32, 4), Stage(64, 48, 4)), (7.0, 100.0)
NECK_SHARE = 0.2  # of the area: where more is near the worst stretch, q = 20 already evens it out
FIRST_BALANCE, NEXT_BALANCE = 30, 6  # the most steps to settle; a coast with fjords takes about 15 at first
SETBACK = 1.05  # a stage that raises the stretch by more than this ends the ladder
STIFF = 0.25  # and so does one whose last step is cut shorter than this, since higher exponents only cut it more
# A mesh that finds no first balance is locked: its cells are too long in the reference to follow a winding corridor.
TRIES, LONGEST_SHARE = 3, 0.3  # before each further try, this share of its edges is halved, the longest first
MOST_TO_DIVIDE = 50_000  # cells, past which another round would take minutes
CONVERGED = 0.03  # the share of the energy that is left to remove: it is worth about 0.03/q of the stretch
MOST_REFINED = 0.05  # of the cells, in one round
NEAR_WORST = 1 / 1.6  # of the worst stretch: milder cells are not refined
UNSTRAINED = 1.3  # nor are those below this stretch, where the new cells' poorer shape would cost more than it gains
LONGEST_ARC = 0.012  # of a boundary edge on the circle: the cone map's stretch exceeds 1 by a quarter of its angle


def sharpened_then_balanced(embedding: Embedding) -> Balance | None:
    """Plain Newton steps are several times cheaper than balancing ones, and do nearly all the work on a mild shape."""
    if embedding.strain.stretch.max() > MILD_STRETCH[embedding.mesh.dim]:
        return None
    *stages, last = SHARPENING[embedding.mesh.dim]
    for stage in stages:
        embedding = _refined(embedding) if stage.refines else embedding
        embedding = embedding.improved(stage.shear, stage.bulk, stage.steps, CONVERGED)
    balance = _through(Balance.of(embedding, last.shear, last.bulk), last)
    return _climbed(balance, ()) if balance.can_shift else None


def balanced_then_sharpened(embedding: Embedding) -> Balance | None:
    """Balance under a low exponent, and keep the balance while it rises, as far as that succeeds."""
    for _ in range(TRIES):
        balance = _gentle(embedding).stepped().settled(FIRST_BALANCE)
        if balance.can_shift:
            break
        if len(embedding.mesh.cells) > MOST_TO_DIVIDE:
            return None
        embedding = _divided(balance.embedding)
    else:
        return None
    return _climbed(balance, LADDER[1:] if embedding.mesh.dim == 3 else LADDER)


ATTEMPTS = {"sharpened, then balanced": sharpened_then_balanced, "balanced, then sharpened": balanced_then_sharpened}


def _gentle(embedding: Embedding) -> Balance:
    if embedding.mesh.dim == 2:
        return Balance.of(embedding.relaxed([FIRM], FIRM_TOLERANCE), *GENTLE)
    shear, bulk, steps, _ = SHARPENING[3][0]
    return Balance.of(embedding.improved(shear, bulk, steps, CONVERGED), shear, bulk)


def _climbed(balance: Balance, stages: tuple[Stage, ...]) -> Balance:
    """Through these stages and perhaps the summit, as far as each keeps the balance and does not raise the stretch."""
    if balance.embedding.mesh.dim == 2 and _has_neck(balance.embedding):
        stages += SUMMIT
    for stage in stages:
        start = Balance.of(_refined(balance.embedding), stage.shear, stage.bulk) if stage.refines else balance
        after = _through(start, stage)
        if (
            not after.can_shift
            or after.embedding.strain.stretch.max() > SETBACK * balance.embedding.strain.stretch.max()
        ):
            break
        balance = after
        if balance.length < STIFF:
            break
    return balance


def _has_neck(embedding: Embedding) -> bool:
    """Whether a stretch in the summit's range is confined to a small part of the shape."""
    stretch, mesh = embedding.strain.stretch, embedding.mesh
    confined = mesh.volumes[stretch > NEAR_WORST * stretch.max()].sum() < NECK_SHARE * mesh.volume
    return bool(confined and SUMMIT_FOR[0] < stretch.max() < SUMMIT_FOR[1])


def _through(balance: Balance, stage: Stage) -> Balance:
    balance = replace(balance, shear=stage.shear, bulk=stage.bulk)
    for _ in range(stage.steps):
        balance = balance.stepped()
        if balance.length == 0 or balance.promise < CONVERGED:
            break
    return balance.settled(NEXT_BALANCE)


def _refined(embedding: Embedding) -> Embedding:
    """With the most stretched cells halved, and the long arcs of a circle too."""
    mesh, stretch = embedding.mesh, embedding.strain.stretch
    least = max(np.quantile(stretch, 1 - MOST_REFINED), NEAR_WORST * stretch.max(), UNSTRAINED)
    # A triangle is halved across its length in the reference, where it has to bend. That would make a tetrahedron a
    # sliver, which a shift shears however small its flux.
    edges = edges_to_bisect(mesh.moved(embedding.points) if mesh.dim == 2 else mesh, stretch > least)
    if embedding.constraint is Sphere and mesh.dim == 2:
        edges |= _on_boundary(mesh.topology) & (_lengths(embedding) > LONGEST_ARC)
    return _halved(embedding, edges)


def _divided(embedding: Embedding) -> Embedding:
    lengths = _lengths(embedding)
    return _halved(embedding, lengths > np.quantile(lengths, 1 - LONGEST_SHARE))


def _halved(embedding: Embedding, edges: Bools) -> Embedding:
    """Moving a new vertex out to the sphere may fold a cell, or in space a facet. Then the boundary is left whole."""
    mesh = embedding.mesh
    inner = edges & ~_on_boundary(mesh.topology)
    finer = (embedding.refined(*halve_edges(mesh, chosen)) for chosen in ([edges, inner] if mesh.dim == 2 else [inner]))
    return next((option for option in finer if not option.strain.folded), embedding)


def _lengths(embedding: Embedding) -> Floats:
    return np.linalg.norm(np.subtract(*embedding.points[embedding.mesh.topology.edges.T]), axis=1)


def _on_boundary(topology: Topology) -> Bools:
    return np.logical_and(*np.isin(topology.edges, topology.boundary_vertices).T)
