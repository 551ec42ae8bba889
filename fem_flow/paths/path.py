"""The family of domains Ω_t through which a flow passes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Floats, frozen
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.segment import MAX_STEPS, PathSegment, even_times

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DRAWN = {2: 9, 3: 3}  # boundaries in a plot, before it gets crowded
MAX_CELL_STEPS = 50_000_000  # a map keeps 120 to 220 bytes for each


@dataclass(frozen=True, eq=False, repr=False)
class DomainPath:
    """Meshes of one volume, from `reference` at t = 0 to `domain` at t = 1.

    Attributes:
        reference: The first domain. A Ball stands for the polygon or polyhedron that is inscribed in it.
        domain: The last domain.
        times: Those of the meshes, from 0 to 1.
        drift: The relative change in volume that was scaled away.
        route: How the path was found.
    """

    inner_segments: tuple[PathSegment, ...]  # a new one begins wherever the domain is remeshed
    inner_frame: Frame
    reference: Ball | Domain
    domain: Domain
    drift: float = 0.0
    route: str = "given path"

    @classmethod
    def from_target(cls, domain: Domain, cells: int | None = None, steer: bool = True) -> DomainPath:
        """A path from the ball of the same volume to a domain.

        Args:
            domain: A connected Domain.
            cells: About how many cells mesh the domain. By default this follows from the shape.
            steer: Whether to choose the path so that the flow of order 2 along it stretches little. Without, it is
                found sooner, and suits order 1 better.
        """
        from fem_flow.paths.from_ball import path_from_ball

        domain = connected_domain(domain)
        segment, route = path_from_ball(domain, cells, steer)
        return cls((segment,), domain.inner_frame, Ball.of_volume(domain.dim, domain.volume), domain, route=route)

    @classmethod
    def from_boundary(
        cls,
        boundary: Callable[[float], Any] | Iterable[Any],
        steps: int = 32,
        cells: int | None = None,
        rescale: bool = False,
    ) -> DomainPath:
        """The path along which a boundary moves as given.

        Args:
            boundary: A function of t that gives a ring or a polygon in 2D, (vertices, faces) in 3D, or a mesh of
                scikit-fem or meshio, of which only the boundary counts. It has the same vertices at every t. A list of
                shapes stands for keyframes at equal intervals, between which the vertices move in straight lines.
            steps: The least number of steps in time.
            cells: About how many cells mesh the domain. By default this follows from the shape.
            rescale: Whether to scale away any drift in volume. Otherwise a drift of up to 2% is scaled away, and a
                larger one is refused.
        """
        from fem_flow.paths.moving.prescribed import PrescribedMotion

        motion = PrescribedMotion(boundary, steps, _checked_cells(cells, steps), rescale)
        return cls._following(motion, motion.grid)

    @classmethod
    def from_dirichlet(
        cls,
        start: Domain,
        c: Callable[[float, Floats], ArrayLike],
        steps: int = 32,
        cells: int | None = None,
        smoothing: float | None = None,
    ) -> DomainPath:
        """The path along which the boundary moves with ∇h_t, where Δh_t = 0 and h_t = c(t, points) on the boundary.

        Args:
            start: The Domain at t = 0.
            c: A function of t and (n, dim) points that gives n values, and is smooth near the boundary. The motion is
                stable if Δc ≤ 0; data that make it unstable are refused.
            steps: The least number of steps in time.
            cells: About how many cells mesh the domain. By default this follows from the shape.
            smoothing: A length over which ∇(c − h) is blurred along the boundary. That changes the problem, and makes
                it well-posed.
        """
        from fem_flow.paths.moving.free_boundary import FreeMotion

        return cls._following(FreeMotion(start, c, _checked_cells(cells, steps), smoothing), even_times(steps))

    @classmethod
    def _following(cls, motion: Any, grid: Floats) -> DomainPath:
        from fem_flow.paths.moving.march import domain_of, march

        inner_segments = march(motion, grid)
        return cls(
            inner_segments,
            motion.frame,
            motion.reference,
            domain_of(inner_segments[-1].mesh(-1), motion.frame),
            motion.drift,
        )

    def __repr__(self) -> str:
        steps, cells = len(self.times) - 1, len(self.inner_segments[-1].topology.cells)
        remeshings = len(self.inner_segments) - 1
        return (
            f"<DomainPath in {self.domain.dim}D: {steps} steps, {remeshings} remeshings, {cells:,} cells: {self.route}>"
        )

    @property
    def times(self) -> Floats:
        return frozen(
            np.concatenate([self.inner_segments[0].times[:1], *(segment.times[1:] for segment in self.inner_segments)])
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the boundary of Ω_t at some times, the later the darker, and return the axes.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import draw_faces, draw_lines

        for share in np.linspace(0, 1, DRAWN[self.domain.dim]):
            mesh = self.meshes[round(share * (len(self.times) - 1))]
            facets, ink = mesh.points[mesh.topology.boundary], 0.2 + 0.8 * share**2
            ax = draw_lines(ax, facets, (0.1, 0.25, 0.5, ink)) if mesh.dim == 2 else draw_faces(ax, facets, opacity=ink)
        assert ax
        return ax

    @cached_property
    def meshes(self) -> tuple[Mesh, ...]:
        """The mesh at each of `times`, in the user's coordinates."""
        inner = [
            self.inner_segments[0].mesh(0),
            *(s.mesh(step + 1) for s in self.inner_segments for step in range(s.steps)),
        ]
        return tuple(map(self.inner_frame.user_mesh, inner))


def _checked_cells(cells: int | None, steps: int) -> int | None:
    if cells is None:
        return None
    cells = checked_count("cells", cells, MAX_CELLS)
    checked_count("cells × steps", cells * checked_count("steps", steps, MAX_STEPS), MAX_CELL_STEPS)
    return cells


def as_path(domain_or_path: Domain | DomainPath, cells: int | None, steer: bool = True) -> DomainPath:
    if not isinstance(domain_or_path, DomainPath):
        return DomainPath.from_target(domain_or_path, cells, steer)
    if cells is not None:
        raise InputError("A path has its meshes already. Give cells= where the path is made.")
    return domain_or_path
