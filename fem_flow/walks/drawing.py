"""Draws and modes, on matplotlib's axes. Each chain has its own colour, so chains that stay apart are plain to see."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from fem_flow.core.arrays import Floats
from fem_flow.geometry.bodies.protocol import Body, is_geographic
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.gap.cells import Cells

MOST_CHAINS = 8
MOST_POINTS = 12_000


def draw_chains(axes: Axes, draws: Floats, body: Body | None, plane: tuple[int, int] = (0, 1)) -> Axes:
    """Two coordinates of the draws, within the outline or the shadow of a Domain. In one dimension, a histogram."""
    count, length, dim = draws[:MOST_CHAINS].shape
    if dim == 1:
        axes.hist(list(draws[:count, :, 0]), 30, histtype="step")
        axes.set(xlabel="x", ylabel="draws")
        return axes
    for chain in _unwrapped(body, draws[:count, :: -(-count * length // MOST_POINTS)]):
        axes.plot(*chain.T[list(plane)], ".", markersize=3, markeredgewidth=0, alpha=0.7)
    return _framed(axes, body, dim, plane)


def draw_mode(axes: Axes, domain: Domain, cells: Cells, mode: Floats) -> Axes:
    """A function on cells. A solid is seen along its shortest axis, by the value furthest from 0 on each line."""
    grid = cells.spread(mode).reshape(cells.fill.shape[-domain.dim :])
    first, second = plane = (0, 1) if domain.dim == 2 else tuple(sorted(np.argsort(grid.shape)[1:].tolist()))
    if domain.dim == 3:
        depth = 3 - first - second
        grid = np.take_along_axis(grid, abs(grid).argmax(axis=depth, keepdims=True), depth).squeeze(depth)
    boxes = np.argwhere(grid)
    corners = np.tile(cells.origin, (len(boxes), 4, 1))
    corners[..., plane] += cells.spacing * (boxes[:, None] + [[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = _unwrapped(domain, domain.inner_frame.to_user(corners.reshape(-1, domain.dim))).reshape(corners.shape)
    tiles = PolyCollection(corners[..., plane], array=grid[grid != 0], cmap="coolwarm", rasterized=True, zorder=2)  # type: ignore[arg-type]
    tiles.set(clim=(-abs(mode).max(), abs(mode).max()), antialiased=False, linewidth=0)
    axes.add_collection(tiles)
    return _framed(axes, domain, domain.dim, (first, second))


def axis_labels(body: Body | None, dim: int) -> list[str]:
    if is_geographic(body):
        return ["longitude", "latitude"]
    return list("xyz") if dim <= 3 else [f"x[{axis}]" for axis in range(dim)]


def _framed(axes: Axes, body: Body | None, dim: int, plane: tuple[int, int]) -> Axes:
    if isinstance(body, Domain):
        vertices, facets = body.inner_boundary
        outline = _unwrapped(body, body.inner_frame.to_user(np.array(vertices)))[facets][..., plane]
        if body.geographic:  # a ring round a pole has edges that span the cut
            outline = outline[np.ptp(outline[..., 0], axis=1) < 180]
        if dim == 2:
            axes.add_collection(LineCollection(list(outline), colors="0.15", linewidths=0.8, zorder=3))
        else:
            axes.add_collection(PolyCollection(list(outline), color="0.9", rasterized=True))
    axes.autoscale_view()
    labels = axis_labels(body, dim)
    axes.set(xlabel=labels[plane[0]], ylabel=labels[plane[1]])
    if is_geographic(body):
        axes.set_aspect(1 / max(np.cos(np.radians(np.mean(axes.get_ylim()))), 0.1))
    else:
        axes.set_aspect(1, adjustable="datalim")
    return axes


def _unwrapped(body: Body | None, points: Floats) -> Floats:
    """With longitudes within 180° of the body's middle."""
    if body is None or not is_geographic(body):
        return points
    middle, points = body.inner_frame.to_user(np.zeros((1, 2)))[0, 0], points.copy()
    points[..., 0] = (points[..., 0] - middle + 180) % 360 + middle - 180
    return points
