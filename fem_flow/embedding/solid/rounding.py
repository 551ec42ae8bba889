"""The way from a solid to the ball. Space has no Tutte embedding, so the solid is rounded off step by step.

First bending and surface tension open the solid out, until every facet faces away from its centroid. From then on a
barrier keeps it so, while a pull on the radii brings the surface onto a sphere. No step folds a cell, so the iterates,
in reverse, are a path. The surface may pass through itself on the way.

The elastic energy enters by its logarithm. Each other term is divided at every step by its own value, and so acts as
a logarithm too: the same few strengths then suit every shape and stage, and a step takes off a share of what is left.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import NoReturn

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import UNCONSTRAINED, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Elasticity, EnergyTerm, Strain
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.elasticity.tension import RADIUS, BoundaryFacets, Shape, Tension
from fem_flow.embedding.solid.bending import Bending
from fem_flow.embedding.solid.cuts import cut_to_ball, handles_and_cavities
from fem_flow.embedding.solid.slivers import smoothed
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import LEAST_VOLUME, safe_share
from fem_flow.geometry.mesh.nearby import renumbered
from fem_flow.geometry.mesh.refine import without_boundary_chords

SHEAR, BULK = 2.0, 4.0  # the elastic exponents: a softer volume lets one lobe drain into another
WEIGHT_FLOOR = 0.3  # of the mean cell, so that the tiny cells of a fine feature are not sacrificed
LEVELLING = 0.5  # weights are divided by this power of the energy density, lest the worst cell hide all the others
# Each term's strength, and the value below which it is no longer scaled up.
BENDING, LITTLE_BENDING = 10.0, 5.0
AREA, LITTLE_AREA = 2.0, 0.1
RADIAL = 10.0
TILT, TILT_POWER = 0.5, 4.0
LATE_BENDING = 0.3  # the share that stays on a star-shaped solid, where it keeps thin facets from tilting
UPRIGHT_SHARE = 0.02  # of the bending, on an edge whose facets face straight outwards, and so need no more
STAR_SHAPED, LEAST_COSINE = 0.05, 0.02  # of a facet's tilt: to begin the second stage, and to end it
FULL_STEP, BOOST = 0.7, 1.5  # after a step of this length the forces are nearly in balance, and so are raised
NEAR, FINAL_RADIAL = 5e-3, 1e4  # within this distance of the sphere, one overwhelming pull is tried at each step
DAMPING = 1e-7  # holds the rigid motions, which cost no energy
STRAIGHTENING_STEPS = 20  # enough to unwind a coil of three turns
PATIENCE, PROGRESS = 20, 0.8  # a stage fails unless what it has left to do falls to this share in so many steps


@dataclass(frozen=True, eq=False)
class Rounding:
    """A solid's `mesh`, cut open and with no boundary chord, and its positions from a sphere back to its own."""

    mesh: Mesh
    frames: list[Floats]
    route: str


def in_ball(mesh: Mesh) -> Embedding:
    mesh, frames = round_to_ball(mesh)
    return Embedding(mesh, frames[0], Sphere)


def round_to_ball(mesh: Mesh) -> tuple[Mesh, list[Floats]]:
    rounding = rounded(mesh)
    return rounding.mesh, rounding.frames


def rounded(mesh: Mesh) -> Rounding:
    """For a connected solid of unit volume. ConvergenceError says which stage has stopped making progress."""
    handles, cavities = handles_and_cavities(mesh.topology)
    mesh = smoothed(renumbered(without_boundary_chords(cut_to_ball(mesh))))
    counts = ((handles, "handle", "handles"), (cavities, "cavity", "cavities"))
    cuts = " and ".join(f"{count} {one if count == 1 else many}" for count, one, many in counts if count > 0)
    route = f"rounding with cuts for {cuts}" if cuts else "rounding"
    try:
        return Rounding(mesh, _frames(mesh, 0), route)
    except ConvergenceError:
        return Rounding(mesh, _frames(mesh, STRAIGHTENING_STEPS), f"{route}, straightened first")


def _frames(mesh: Mesh, straightening_steps: int) -> list[Floats]:
    solid = _Solid(mesh)
    return [solid.points, *_straightened(solid, straightening_steps), *_opened(solid), *_inflated(solid)][::-1]


@dataclass(frozen=True, eq=False)
class _Sum:
    terms: tuple[EnergyTerm, ...]

    def value(self, points: Floats) -> float:
        return sum(term.value(points) for term in self.terms)

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        gradients, hessians = zip(*(term.derivatives(points) for term in self.terms), strict=True)
        return reduce(np.add, gradients), reduce(np.add, hessians)


class _Solid:
    """A mesh on its way to the ball."""

    def __init__(self, rest: Mesh) -> None:
        self.rest, self._bending = rest, Bending.of(rest)
        pattern, weights = self._bending.pattern, rest.volumes + WEIGHT_FLOOR * rest.volumes.mean()
        self._elasticity = Elasticity(rest, pattern, weights, SHEAR, BULK)
        self._newton, self.skin = Newton(rest, pattern, UNCONSTRAINED), BoundaryFacets(rest, pattern)
        self._move_to(Strain.of(rest, rest.points))
        self.centre()

    def centre(self) -> None:
        """Put the centroid at the origin, and give back the volume that has been lost."""
        now = self.rest.moved(self.points)
        self._move_to(Strain.of(self.rest, now.moved(now.points - now.centroid).scaled_to(self.rest.volume).points))

    def step(self, tension: Tension, bending: float, straighten: bool = False) -> float:
        """Take a share of a Newton step that lowers the energy and folds no cell on the way. Return that share."""
        energy, now = self._under(_Sum((tension, self._focused(bending, straighten)))), self.rest.moved(self.points)
        direction = self._response(*energy.derivatives(self._state))
        share, start = safe_share(now, direction), energy.value(self._state)
        while share > 1e-6:
            for step in (share * direction, _curved(self.points, share * direction))[: 1 + bool(tension.radial)]:
                trial = Strain.of(self.rest, self.points + step)
                if energy.value(trial) < start and safe_share(now, step, LEAST_VOLUME / 1.01) == 1:
                    self._move_to(trial)
                    return share
            share /= 2
        return 0.0

    def inscribed(self, radial: float) -> Floats | None:
        """The vertices with the surface on the sphere, if that folds neither a cell nor a facet's cone.

        The inside follows elastically, which spares the cells that are thinner than the gap.
        """
        tension = Tension(self.skin, radial=radial)
        blocks = self._under(tension).derivatives(self._state)[1]
        points, rim = self.points + self._response(tension.derivatives(self.points)[0], blocks), self.skin.facets
        points[rim] *= RADIUS / np.linalg.norm(points[rim], axis=2, keepdims=True)
        safe = safe_share(self.rest.moved(self.points), points - self.points) == 1
        return points if safe and Shape(points, rim).cosines.min() > LEAST_COSINE else None

    def _under(self, term: EnergyTerm) -> Elasticity:
        weights = self._elasticity.weights / self._elasticity.densities(self._state) ** LEVELLING
        return replace(self._elasticity, weights=weights, tension=term)

    def _response(self, gradient: Floats, blocks: Floats) -> Floats:
        return self._newton.inverse(self.points, gradient, blocks, DAMPING / len(self.points))(-gradient)

    def _focused(self, strength: float, straighten: bool) -> Bending:
        """Bending that is strongest where facets lean away from their rays."""
        leans = np.zeros(len(self.points))
        np.maximum.at(leans, self.skin.facets, (1 - self.shape.cosines[:, None]) / 2)
        shares = UPRIGHT_SHARE + leans[self._bending.hinges[:, :2]].mean(axis=1)
        self._bending = bending = self._bending.at(self.points, shares, frozen=straighten)
        return replace(bending, strength=bending.strength * strength / (bending.value(self.points) + LITTLE_BENDING))

    def _move_to(self, state: Strain) -> None:
        self._state, self.points, self.shape = state, state.points, Shape(state.points, self.skin.facets)


def _straightened(solid: _Solid, steps: int) -> Iterator[Floats]:
    for step in range(steps):
        report("Straightening the solid", step, steps)
        solid.step(Tension(solid.skin), BENDING, straighten=True)
        solid.centre()
        yield solid.points


def _opened(solid: _Solid) -> Iterator[Floats]:
    """Positions up to one that is star-shaped about the origin."""
    boost = 1.0
    inward: list[float] = []
    excess: list[float] = []
    while (shape := solid.shape).cosines.min() < STAR_SHAPED:
        report("Opening the solid out", len(inward))
        inward.append(np.maximum(2 * STAR_SHAPED - shape.cosines, 0).sum())
        excess.append(shape.roundness - 1 + LITTLE_AREA)
        if _stalled(inward) and _stalled(excess):
            _fail(f"{(shape.cosines < STAR_SHAPED).sum():,} facets of its surface could not be turned outwards")
        if solid.step(Tension(solid.skin, area=AREA / excess[-1]), boost * BENDING) > FULL_STEP:
            boost *= BOOST
        solid.centre()
        yield solid.points


def _inflated(solid: _Solid) -> Iterator[Floats]:
    """Positions from a star-shaped one to one that is inscribed in a sphere."""
    boost = 1.0
    spreads: list[float] = []
    while True:
        report("Rounding the solid", len(spreads))
        offsets = solid.shape.offsets
        spreads.append(float(solid.skin.shares @ (offsets**2).mean(axis=0) + np.finfo(float).eps))
        if abs(offsets).max() < NEAR and (inscribed := solid.inscribed(FINAL_RADIAL / spreads[-1])) is not None:
            break
        if _stalled(spreads):
            _fail("its surface could not be brought onto the sphere without crushing a cell")
        tension = Tension(solid.skin, tilt=TILT, power=TILT_POWER, radial=boost * RADIAL / spreads[-1])
        if solid.step(tension, LATE_BENDING * BENDING) > FULL_STEP:
            boost *= BOOST
        yield solid.points
    yield inscribed


def _stalled(left: list[float]) -> bool:
    return len(left) > PATIENCE and not min(left[-PATIENCE:]) < PROGRESS * min(left[:-PATIENCE])


def _fail(cause: str) -> NoReturn:
    raise ConvergenceError(
        f"No embedding of this solid in the ball was found: {cause}. It may have very narrow necks or thin limbs. "
        "Use source_map, which needs none; so do sample, ball_walk and hit_and_run."
    )


def _curved(points: Floats, step: Floats) -> Floats:
    """The step, bent so that sliding adds nothing to the radii near the sphere, where the pull on them is stiff."""
    radii, ends = np.linalg.norm(points, axis=1, keepdims=True), points + step
    linear = radii**2 + (points * step).sum(axis=1, keepdims=True)
    return step + ends * (linear * radii / np.linalg.norm(ends, axis=1, keepdims=True) - radii**2) / RADIUS**2
