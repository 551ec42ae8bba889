"""Meshes along the motion of a boundary: move the mesh while it stays sound, and remesh when it does not."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import shapely

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, ShapeError
from fem_flow.core.progress import report
from fem_flow.geometry.bodies.coordinates import format_point
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary import rings
from fem_flow.geometry.boundary.boundary import compacted
from fem_flow.geometry.boundary.crossings import first_crossing
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.moving.moving_mesh import MovingMesh
from fem_flow.paths.segment import PathSegment

LEAST_SLABS = 3  # a mesh should last for this many, so that a cubic through its positions has full order
SHORTEST_STEP = 2.0**-12  # as a share of the step that was asked for
CONTACT_STEP = 2.0**-8  # in the same unit: how closely the time of a collision is found
LEAST_MIDDLE_VOLUME = 0.98  # a turn, taken as a straight step, shrinks the mesh half-way; this allows 16°
MAX_REMESHINGS = 200


class Motion(Protocol):
    """A boundary that moves through regions of unit volume, in the inner coordinates of `frame`."""

    frame: Frame

    def meshed(self, time: float, worn: Mesh | None) -> MovingMesh:
        """A new mesh at this time, with the same boundary as the `worn` one."""

    def advanced(self, mover: MovingMesh, mesh: Mesh, time: float, until: float) -> Floats | None:
        """Where the rim of this mesh is at a later time, or None if the mesh cannot last that long."""

    def stalled(self) -> str:
        """The likely cause and remedy, when no step is short enough."""


def march(motion: Motion, grid: Floats) -> tuple[PathSegment, ...]:
    """Stages that hold every time in `grid`, and more where the motion is too fast for one step."""
    segments: list[PathSegment] = []
    mover = motion.meshed(0.0, None)
    times, meshes, step, refusals = [0.0], [mover.rest], grid[1], 0
    while (time := times[-1]) < 1:
        due = grid[grid.searchsorted(time, "right")]
        report("Moving the boundary", int(grid.searchsorted(due)) - 1, len(grid) - 1)
        until = due if time + step > due - 1e-9 * step else time + step
        rim = motion.advanced(mover, meshes[-1], time, until)
        contact = None if rim is None else first_crossing(rim, mover.facets)
        if contact is not None and until - time <= CONTACT_STEP * grid[1]:
            raise collision(until, motion.frame.to_user(contact[None])[0])
        mesh = None if rim is None else mover.within(rim)
        middle = mesh and mesh.moved((meshes[-1].points + mesh.points) / 2)
        too_far = contact is not None or bool(middle and middle.volume < LEAST_MIDDLE_VOLUME)
        if mesh and middle and not too_far and mover.is_sound(mesh) and mover.is_sound(middle):
            times.append(until)
            meshes.append(mesh)
            step, refusals = min(2 * step if not refusals else step, grid[1]), 0
        elif not too_far and len(times) > (LEAST_SLABS if refusals < 2 else 1):
            segments.append(_segment(times, meshes))
            mover = motion.meshed(time, meshes[-1])
            times, meshes, refusals = [time], [mover.rest], 0
        else:
            step, refusals = (until - time) / 2, refusals + 1
        if step < SHORTEST_STEP * grid[1] or len(segments) > MAX_REMESHINGS:
            worst = mesh or meshes[-1]
            where = motion.frame.to_user(meshes[-1].centres[[(worst.quality / mover.rest.quality).argmin()]])[0]
            raise ConvergenceError(
                f"No mesh can follow the boundary past t = {time:.4g}, near {format_point(where)}. {motion.stalled()}"
            )
    return (*segments, _segment(times, meshes))


def domain_of(mesh: Mesh, frame: Frame) -> Domain:
    """The region that a mesh in inner coordinates covers."""
    vertices, facets = compacted(mesh.points, mesh.topology.boundary)
    if mesh.dim == 3:
        return Domain((frame.to_user(vertices), facets))
    return Domain(shapely.transform(shapely.multipolygons(rings.enclosed(vertices, facets)), frame.to_user))


def _segment(times: list[float], meshes: list[Mesh]) -> PathSegment:
    return PathSegment(meshes[0].topology, np.array(times), np.array([mesh.points for mesh in meshes]))


def collision(time: float, where: Floats) -> ShapeError:
    return ShapeError(
        f"The boundary runs into itself at t = {time:.4g}, near {format_point(where, 7)}. "
        "Change the motion, or slow it so that it ends before then."
    )


def first_contact(
    vertices_at: Callable[[float], Floats], facets: Ints, clear: float, crossed: float
) -> tuple[float, Floats]:
    """By bisection, the time between these two at which a boundary first crosses itself, and where it does."""
    for _ in range(20):
        middle = (clear + crossed) / 2
        clear, crossed = (middle, crossed) if first_crossing(vertices_at(middle), facets) is None else (clear, middle)
    return crossed, np.asarray(first_crossing(vertices_at(crossed), facets))
