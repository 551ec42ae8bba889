"""Lines and faces on matplotlib's axes, for the `plot` methods. Space is drawn in projection, on ordinary axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from scipy.spatial.transform import Rotation

from fem_flow.core.arrays import Floats

INK = "#22262b"
SKIN = np.array([0.80, 0.82, 0.86])
TURN = Rotation.from_euler("yx", [-24, 20], degrees=True).as_matrix()  # from the axes of space to the page's
LIGHT = np.array([-0.4, 0.6, 0.7])


def draw_lines(ax: Axes | None, lines: Floats | Sequence[Floats], colour: Any = INK, width: float = 0.8) -> Axes:
    """Each line is (points, dim). A NaN leaves a gap."""
    pages = [line if line.shape[1] == 2 else line @ TURN[:2].T for line in lines]
    return _with(ax, LineCollection(pages, colors=colour, linewidths=width), lines[0].shape[1])


def draw_faces(ax: Axes | None, faces: Floats, edges: bool = False, opacity: float = 1.0) -> Axes:
    """Triangles (n, 3, dim) of the plane, or of an outward surface."""
    style: dict[str, Any] = {"edgecolors": INK, "linewidths": 0.3 * edges}
    flat = faces.shape[2] == 2
    collection = PolyCollection(list(faces), facecolors=[SKIN], **style) if flat else shaded(faces, opacity, **style)
    return _with(ax, collection, faces.shape[2])


def shaded(polygons: Floats, opacity: float, **style: Any) -> PolyCollection:
    """Those polygons of a surface that face the viewer, lit, and the nearest last."""
    turned = (polygons - polygons[:, :1]) @ TURN.T
    normals = np.cross(turned, np.roll(turned, -1, axis=1)).sum(axis=1)
    facing = np.flatnonzero(normals[:, 2] > 0)
    facing = facing[np.argsort(polygons[facing].mean(axis=1) @ TURN[2])]
    light = normals[facing] @ LIGHT / np.linalg.norm(normals[facing], axis=1)
    colours = np.column_stack([(0.62 + 0.42 * light)[:, None] * SKIN, np.full(len(light), opacity)])
    pages: Any = polygons[facing] @ TURN[:2].T
    return PolyCollection(pages, facecolors=colours, antialiaseds=False, **style)


def new_axes() -> Axes:
    from matplotlib import pyplot  # only then, since it has global state

    return pyplot.subplots()[1]


def _with(ax: Axes | None, collection: LineCollection | PolyCollection, dim: int) -> Axes:
    ax = ax or new_axes()
    ax.add_collection(collection)
    ax.autoscale_view()
    ax.set_aspect("equal")
    if dim == 3:
        ax.set_axis_off()  # the page's coordinates mean nothing
    return ax
