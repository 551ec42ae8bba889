"""What holds the boundary of a mesh while it relaxes: nothing, a sphere, a rectangle or pins."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.mesh.topology import Topology


@dataclass(frozen=True, eq=False)
class BoundaryConstraint:
    """No constraint at all. `held` lists the vertices that a constraint holds."""

    held: Ints
    slide: ClassVar[bool] = True

    @classmethod
    def around(cls, topology: Topology) -> Self:
        return cls(topology.boundary_vertices)

    def normals(self, points: Floats) -> Floats:
        """(held, dim, dim): for each held vertex, the projection on the directions in which it may not move."""
        return np.zeros((0, points.shape[1], points.shape[1]))

    def bending(self, points: Floats, gradient: Floats) -> Floats:
        """For each held vertex, the stiffness that it gains from being pressed against a curved boundary."""
        return np.zeros(len(self.held))

    def curving(self, points: Floats, step: Floats) -> Floats:
        """The term of second order in `retract`."""
        return np.zeros_like(points)

    def reshaping(self, points: Floats) -> Floats | None:
        """A displacement that changes the reference itself, if its shape is free."""
        return None

    def retract(self, points: Floats, step: Floats) -> Floats:
        """The points after a step, put back on the constraint."""
        return points + step


UNCONSTRAINED = BoundaryConstraint(np.empty(0, int))


@dataclass(frozen=True, eq=False)
class Sphere(BoundaryConstraint):
    """The boundary slides on a sphere about the origin."""

    def normals(self, points: Floats) -> Floats:
        unit = points[self.held] / np.linalg.norm(points[self.held], axis=1, keepdims=True)
        return unit[:, :, None] * unit[:, None, :]

    def bending(self, points: Floats, gradient: Floats) -> Floats:
        return np.maximum(-np.einsum("va,va->v", points[self.held], gradient[self.held]), 0) / self._radius(points) ** 2

    def curving(self, points: Floats, step: Floats) -> Floats:
        sag = np.zeros(len(points))
        sag[self.held] = (step[self.held] ** 2).sum(axis=1) / (2 * self._radius(points) ** 2)
        return -sag[:, None] * points

    def retract(self, points: Floats, step: Floats) -> Floats:
        moved = points + step
        moved[self.held] *= self._radius(points) / np.linalg.norm(moved[self.held], axis=1, keepdims=True)
        return moved

    def _radius(self, points: Floats) -> float:
        return float(np.linalg.norm(points[self.held[0]]))


@dataclass(frozen=True, eq=False)
class Spokes(BoundaryConstraint):
    """For a fan of cells: the last vertex stays at the origin, and all the others slide on a sphere about it."""

    @classmethod
    def around(cls, topology: Topology) -> Self:
        return cls(np.arange(topology.cells.max() + 1))

    def normals(self, points: Floats) -> Floats:
        return np.concatenate([Sphere(self.held[:-1]).normals(points), np.eye(points.shape[1])[None]])

    def retract(self, points: Floats, step: Floats) -> Floats:
        return Sphere(self.held[:-1]).retract(points, step)


@dataclass(frozen=True, eq=False)
class Rectangle(BoundaryConstraint):
    """The boundary slides on the sides of a rectangle about the origin, of fixed area but free proportions."""

    def normals(self, points: Floats) -> Floats:
        return (abs(points[self.held]) == points.max(axis=0))[:, :, None] * np.eye(2)

    def reshaping(self, points: Floats) -> Floats:
        return points * [1, -1]

    def retract(self, points: Floats, step: Floats) -> Floats:
        moved = points + step
        return moved * np.sqrt(points.max(axis=0).prod() / moved.max(axis=0).prod())


@dataclass(frozen=True, eq=False)
class Pins(BoundaryConstraint):
    """The boundary stays where it is."""

    slide = False

    def normals(self, points: Floats) -> Floats:
        return np.tile(np.eye(points.shape[1]), (len(self.held), 1, 1))
