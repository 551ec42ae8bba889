"""The way from a solid to the ball. Space has no Tutte embedding, so the solid is rounded off step by step.

No step folds a cell, so the iterates, in reverse, are a path.
"""

from dataclasses import replace

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.refine import thickened
from fem_flow.paths.embedding import Embedding
from fem_flow.paths.energy import Elasticity, Strain
from fem_flow.paths.frames import safe_share
from fem_flow.paths.newton import Newton
from fem_flow.paths.tension import Shape, Skin, Tension
from fem_flow.paths.walls import NO_WALLS, Sphere

MAX_STEPS = 150
ROUND_ENOUGH = 1.06


def in_ball(mesh: Mesh) -> Embedding:
    mesh, frames = rounded(mesh)
    return Embedding(mesh, frames[0], Sphere)


def rounded(mesh: Mesh) -> tuple[Mesh, list[Floats]]:
    """The mesh thickened, and its positions from one inscribed in a sphere back to its own."""
    mesh = thickened(mesh)
    energy = Elasticity.of(mesh).stiffened(2, 3)
    newton, skin = Newton(mesh, energy.pattern, NO_WALLS), Skin(mesh, energy.pattern)
    tension, frames = Tension(skin, area=0.5), [mesh.points]
    state = Strain.of(mesh, mesh.points - mesh.centroid)
    for step in range(MAX_STEPS):
        report("Rounding the solid", step)
        state = newton.free_step(replace(energy, tension=tension), state)
        now = mesh.moved(state.points)
        if not tension.radial:
            now = now.moved(now.points - now.centroid).scaled_to(mesh.volume)
            state = Strain.of(mesh, now.points)
        frames.append(now.points)
        if tension.radial and (inscribed := _snapped(now, skin)) is not None:
            return mesh, [inscribed, *frames[::-1]]
        tension = _raised(tension, Shape(now.points, skin.facets))
    raise ConvergenceError(
        "No embedding of this solid in the ball was found: it may be knotted, or have very thin sheets or limbs. "
        "Try more cells; sample, ball_walk and hit_and_run need no map."
    )


def _raised(tension: Tension, shape: Shape) -> Tension:
    """Surface tension alone pulls the limbs in. Then the other terms right the facets and even out the radii."""
    if tension.radial:
        softness, radial = max(0.8 * tension.softness, 0.03), min(3 * tension.radial, 1e6)
        return replace(tension, tilt=min(1.2 * tension.tilt, 30), softness=softness, radial=radial)
    if shape.roundness < ROUND_ENOUGH:
        return replace(tension, tilt=1.0, softness=0.6, radial=50.0)
    return replace(tension, area=min(1.4 * tension.area, 60))


def _snapped(mesh: Mesh, skin: Skin) -> Floats | None:
    """The vertices with the boundary moved onto the sphere, if that folds neither a cell nor a facet's cone."""
    points, rim = mesh.points.copy(), mesh.topology.boundary_vertices
    radii = np.linalg.norm(points[rim], axis=1, keepdims=True)
    points[rim] *= radii.mean() / radii
    sound = Shape(points, skin.facets).cosines.min() > 0.1 and safe_share(mesh, points - mesh.points) == 1
    return points if sound else None
