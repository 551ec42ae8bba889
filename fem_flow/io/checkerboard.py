"""A checkerboard on the reference, drawn where a map has taken it by mapping each pixel back."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D

from fem_flow.core.arrays import Floats
from fem_flow.core.threads import in_chunks
from fem_flow.io.view import View

TILES = {2: 11, 3: 7}  # along the unit length; the whole domain has unit volume
LEAST_PIXELS = 4  # across a part, below which its outline hides its tiles
LEVELS = 48
OVERSAMPLING = 1.4

Origins = Callable[[Floats], Floats]
"""From the user's points to their origins, about the reference's centre and at the view's scale. NaN outside."""


def draw_checkerboard(axes: Axes, view: View, parts: Sequence[tuple[Floats, Origins]], pixel: float) -> None:
    """Each part is its upright boundary facets and the way back from it. A solid shows the board on a cut."""
    boundary = np.concatenate([facets for facets, _ in parts])
    view.draw_boundary(axes, boundary)
    level = [_widest_level(boundary)] if view.dim == 3 else []
    if level:
        view.draw_behind(axes, boundary, *level)
    corner = view.page(np.array([0, 0, *level]))
    to_page = Affine2D.from_values(*view.page(np.eye(view.dim)[:2]).ravel(), *corner) + axes.transData
    pixel /= OVERSAMPLING
    for facets, origins in parts:
        lower, upper = facets.min(axis=(0, 1))[:2], facets.max(axis=(0, 1))[:2]
        if (upper - lower).max() < LEAST_PIXELS * pixel:
            continue
        counts = np.ceil((upper - lower) / pixel).astype(int)
        lines = [start + pixel * (np.arange(count) + 0.5) for start, count in zip(lower, counts, strict=True)]
        grid = np.stack(np.meshgrid(*lines, *level), axis=-1).reshape(-1, view.dim)
        image = _colours(view, origins, grid).reshape(*counts[::-1], 4)
        (left, bottom), (right, top) = lower, lower + pixel * counts
        axes.imshow(
            image,
            extent=(left, right, bottom, top),
            origin="lower",
            interpolation="hanning",
            transform=to_page,
            zorder=2,
        )


def _colours(view: View, origins: Origins, grid: Floats) -> np.ndarray:
    """Hue tells a tile's bearing from the centre, and every other one is pale. In space, tiles run across the cut."""
    image = np.zeros((len(grid), 4), np.uint8)
    hues = colormaps["hsv"](np.linspace(0, 1, 256))[:, :3]
    strong = 0.42 * hues + [0.10, 0.16, 0.27]
    palette = (255 * np.insert([strong, 0.3 * strong + 0.68], 3, 1, axis=2)).astype(np.uint8)

    def paint(rows: slice) -> None:
        points = origins(view.to_user(grid[rows]))
        inside = ~np.isnan(points[:, 0])
        tiles = np.rint(TILES[view.dim] * points[inside] @ view.directions[:2].T).astype(int)
        bearings = np.arctan2(tiles[:, 1], tiles[:, 0]) / (2 * np.pi) % 1
        image[rows][inside] = palette[tiles.sum(axis=1) % 2, (255 * bearings).astype(int)]

    paint(slice(0, 1))  # builds the tables once, before the threads start
    in_chunks(paint, len(grid))
    return image


def _widest_level(facets: Floats) -> float:
    """Where a cut has about the largest area: by the divergence theorem, that of the facets beyond it, seen head-on."""
    shadows = np.cross(facets[:, 1] - facets[:, 0], facets[:, 2] - facets[:, 0])[:, 2]
    heights = facets[..., 2]
    levels = np.linspace(heights.min(), heights.max(), LEVELS + 2)[1:-1]
    areas = np.array([shadows @ (heights > level).mean(axis=1) for level in levels])
    widest = levels[areas >= 0.97 * areas.max()]
    return float(widest[len(widest) // 2])
