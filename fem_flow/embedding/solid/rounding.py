"""The way from a solid to the ball. Space has no Tutte embedding, so the solid is rounded off step by step.

No step folds a cell, so the iterates, in reverse, are a path.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.elasticity.constraints import UNCONSTRAINED, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.embedding.elasticity.newton import Newton
from fem_flow.embedding.elasticity.tension import BoundaryFacets, Shape, Tension
from fem_flow.embedding.solid.unfolding import Flattening, Spreading
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import safe_share
from fem_flow.geometry.mesh.refine import without_boundary_chords

MAX_STEPS = 80
UNFOLDING_STEPS = 15
ROUND_ENOUGH = 1.06
CRUSHED = 0.05  # a cell's share of its own volume, at which another way is tried
MILD_STRETCH = 60.0  # below it, no other way is tried
OPENINGS = (None, partial(Flattening.added_to, strength=0.3), partial(Spreading.added_to, strength=0.3))


def in_ball(mesh: Mesh) -> Embedding:
    mesh, frames = round_to_ball(mesh)
    return Embedding(mesh, frames[0], Sphere)


def round_to_ball(mesh: Mesh) -> tuple[Mesh, list[Floats]]:
    """The mesh without_boundary_chords, and its positions from one inscribed in a sphere back to its own."""
    mesh = without_boundary_chords(mesh)
    energy = Elasticity.of(mesh).stiffened(2, 3)
    best, least = None, np.inf
    for opening in OPENINGS:
        start = _unfolded(opening(energy)) if opening else [mesh.points]
        frames = _rounded_off(energy, start, CRUSHED)
        if frames and (stretch := Strain.of(mesh, frames[-1]).stretch.max()) < least:
            best, least = frames, stretch
        if least < MILD_STRETCH:
            break
    if not (best := best or _rounded_off(energy, [mesh.points], 0.0)):
        raise ConvergenceError(
            "No embedding of this solid in the ball was found: it may have a deep hollow behind a narrow mouth, or "
            "very thin sheets or limbs. Try more cells; sample, ball_walk and hit_and_run need no map."
        )
    return mesh, best[::-1]


def _unfolded(energy: Elasticity) -> list[Floats]:
    """Positions from the mesh's own towards the least of this energy."""
    mesh = energy.rest
    newton, frames = Newton(mesh, energy.pattern, UNCONSTRAINED), [mesh.points]
    for step in range(UNFOLDING_STEPS):
        report("Unfolding the solid", step, UNFOLDING_STEPS)
        frames.append(_centred(mesh, newton.free_step(energy, Strain.of(mesh, frames[-1]))).points)
    return frames


def _rounded_off(energy: Elasticity, start: list[Floats], least_volume: float) -> list[Floats] | None:
    """These positions and more, up to one inscribed in a sphere, unless a cell keeps too little of its volume."""
    mesh = energy.rest
    newton, skin = Newton(mesh, energy.pattern, UNCONSTRAINED), BoundaryFacets(mesh, energy.pattern)
    tension, frames = Tension(skin, area=0.5), start.copy()
    state = Strain.of(mesh, start[-1] - mesh.moved(start[-1]).centroid)
    for step in range(MAX_STEPS):
        report("Rounding the solid", step)
        state = newton.free_step(replace(energy, tension=tension), state)
        if not tension.radial:
            state = _centred(mesh, state)
        if np.exp(state.swelling.min()) < least_volume:
            break
        frames.append(state.points)
        if tension.radial and (inscribed := _snapped(mesh.moved(state.points), skin)) is not None:
            return [*frames, inscribed]
        tension = _raised(tension, Shape(state.points, skin.facets))
    return None


def _centred(rest: Mesh, state: Strain) -> Strain:
    """About the origin, at the volume that it has at rest."""
    now = rest.moved(state.points)
    return Strain.of(rest, now.moved(now.points - now.centroid).scaled_to(rest.volume).points)


def _raised(tension: Tension, shape: Shape) -> Tension:
    """Surface tension alone pulls the limbs in. Then the other terms right the facets and even out the radii.

    The pull on the radii has to grow until the last gap is less than the thickness of the thinnest cell beneath it.
    """
    if tension.radial:
        softness, radial = max(0.8 * tension.softness, 0.03), min(3 * tension.radial, 1e14)
        return replace(tension, tilt=min(1.2 * tension.tilt, 30), softness=softness, radial=radial)
    if shape.roundness < ROUND_ENOUGH:
        return replace(tension, tilt=1.0, softness=0.6, radial=50.0)
    return replace(tension, area=min(1.4 * tension.area, 60))


def _snapped(mesh: Mesh, skin: BoundaryFacets) -> Floats | None:
    """The vertices with the boundary moved onto the sphere, if that folds neither a cell nor a facet's cone."""
    points, rim = mesh.points.copy(), mesh.topology.boundary_vertices
    radii = np.linalg.norm(points[rim], axis=1, keepdims=True)
    points[rim] *= radii.mean() / radii
    sound = Shape(points, skin.facets).cosines.min() > 0.1 and safe_share(mesh, points - mesh.points) == 1
    return points if sound else None
