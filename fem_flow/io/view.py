"""How a domain is laid on the page: a plane shape as it is, and a solid turned to show a cut through it."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fem_flow.core.arrays import Floats
from fem_flow.core.drawing import INK, TURN, shaded
from fem_flow.geometry.bodies.frame import Frame


@dataclass(frozen=True)
class View:
    """Upright coordinates are those of `frame` along `directions`; a solid is cut where the last is constant."""

    frame: Frame
    directions: Floats

    @classmethod
    def of(cls, frame: Frame, facets: Floats) -> View:
        """For a boundary whose facets (n, dim, dim) are in the inner coordinates of `frame`."""
        if facets.shape[1] == 2:
            return cls(frame, np.eye(2))
        areas = np.linalg.norm(_normals(facets), axis=1)
        corners, weights = facets.reshape(-1, 3), np.repeat(areas, 3)
        variances, columns = np.linalg.eigh(np.cov(corners.T, aweights=weights))
        # Cut across the thinnest direction, or across the next if that is nearly as thin and more of a mirror plane.
        heights = (corners - np.average(corners, axis=0, weights=weights)) @ columns / np.sqrt(variances)
        skews = abs(np.average(heights**3, axis=0, weights=weights))
        swap = variances[1] < 2 * variances[0] and skews[1] < skews[0] / 2
        directions = columns.T[[2, 0, 1] if swap else [2, 1, 0]]
        directions *= np.sign(directions[range(3), abs(directions).argmax(axis=1)])[:, None]
        if abs(directions[1, 0]) > abs(directions[0, 0]):  # keep the x axis across the page, as far as may be
            directions[:2] = directions[1::-1].copy()
        return cls(frame, np.array([*directions[:2], np.cross(*directions[:2])]))

    @property
    def dim(self) -> int:
        return len(self.directions)

    def upright(self, points: Floats) -> Floats:
        """From the user's coordinates. A lon/lat shape is so drawn in its equal-area projection."""
        return self.frame.to_inner(points) @ self.directions.T

    def to_user(self, upright: Floats) -> Floats:
        return self.frame.to_user(upright @ self.directions)

    def page(self, upright: Floats) -> Floats:
        return upright if self.dim == 2 else upright @ TURN[:2].T

    def depth(self, upright: Floats) -> Floats:
        """Towards the viewer."""
        return upright @ TURN[2]

    def draw_boundary(self, axes: Axes, facets: Floats) -> None:
        """An outline, or a surface faint enough to see through. Here and below, facets are upright."""
        if self.dim == 2:
            axes.add_collection(LineCollection(list(facets), colors=INK, linewidths=0.7, capstyle="round", zorder=3))
        else:
            self._draw_surface(axes, facets, opacity=0.2, zorder=0)

    def draw_behind(self, axes: Axes, facets: Floats, level: float) -> None:
        """The solid behind the cut at this level."""
        behind = facets[facets[..., 2].min(axis=1) < level]
        self._draw_surface(axes, _clipped(behind, level), opacity=1.0, zorder=1)

    def _draw_surface(self, axes: Axes, polygons: Floats, opacity: float, zorder: int) -> None:
        axes.add_collection(shaded(polygons, opacity, linewidths=0, zorder=zorder))


def _normals(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _clipped(triangles: Floats, level: float) -> Floats:
    """The part of each triangle behind a level, as a hexagon: each vertex slides along its two edges to the level."""
    slid = []
    for shift in (1, -1):
        other = np.roll(triangles, shift, axis=1)
        other = np.where(other[..., 2:] < level, other, np.roll(triangles, -shift, axis=1))
        excess = np.maximum(triangles[..., 2:] - level, 0)
        slid.append(triangles + (other - triangles) * excess / np.maximum(triangles[..., 2:] - other[..., 2:], 1e-300))
    return np.stack(slid, axis=2).reshape(-1, 6, 3)
