"""Points in the plane as black dots on white, in SVG or PNG."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, as_points
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.geometry.bodies.convex import Box

STIPPLE_SUFFIXES = (".svg", ".png")
SIZE = 1000  # of the longer side, in SVG's units
DEFAULT_COVERAGE = 0.15
PIXELS_PER_RADIUS = 2.5
PIXELS = 1000, 6000  # the least and the most on the longer side
CHUNK = 65_536


def write_stipple(file: PathLike, points: ArrayLike, bounds: ArrayLike, coverage: float | None = None) -> None:
    """Draw points as equal black dots on white.

    Args:
        file: An SVG or PNG file.
        points: (n, 2).
        bounds: The lower and the upper corner of the page.
        coverage: The share of the page that the dots' areas add up to. For the stipple of an image, the mean of its ink
            gives the tone of the original.
    """
    suffix, coverage = Path(file).suffix.lower(), DEFAULT_COVERAGE if coverage is None else coverage
    if suffix not in STIPPLE_SUFFIXES:
        raise InputError(f"A stipple is written as .svg or .png, and {file} is neither.")
    if not 0 < coverage <= 1:
        raise InputError(f"coverage must be above 0 and at most 1, not {coverage!r}.")
    points, box = as_points(points, 2), Box(*as_points(bounds, 2))
    if not np.isfinite(points).all():
        raise InputError("Points must be finite to be drawn.")
    scale = SIZE / box.sides.max()
    page, centres = scale * box.sides, scale * (points - [box.lower[0], box.upper[1]]) * [1, -1]
    radius = float(np.sqrt(coverage * page.prod() / (np.pi * max(len(points), 1))))
    with atomic_path(file) as draft:
        (_write_svg if suffix == ".svg" else _write_png)(draft, page, centres, radius)


def _write_svg(file: Path, page: Floats, centres: Floats, radius: float) -> None:
    """One circle a dot, which is what plotters and drawing programs take best."""
    width, height = (f"{side:.6g}" for side in page)
    circle = f'<circle cx="%.2f" cy="%.2f" r="{radius:.3g}"/>\n'
    with file.open("w", encoding="utf-8") as svg:
        svg.write(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" ')
        svg.write(f'viewBox="0 0 {width} {height}">\n<rect width="100%" height="100%" fill="white"/>\n')
        for start in range(0, len(centres), CHUNK):
            chunk = centres[start : start + CHUNK]
            svg.write(circle * len(chunk) % tuple(chunk.ravel().tolist()))
        svg.write("</svg>\n")


def _write_png(file: Path, page: Floats, centres: Floats, radius: float) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.collections import CircleCollection
    from matplotlib.figure import Figure
    from matplotlib.transforms import IdentityTransform
    from PIL import Image

    zoom = np.clip(PIXELS_PER_RADIUS * SIZE / radius, *PIXELS) / SIZE
    width, height = np.maximum(np.round(zoom * page), 1)
    figure = Figure(figsize=(width / 72 + 1e-9, height / 72 + 1e-9), dpi=72, facecolor="white")  # a point is a pixel
    pixels = np.column_stack([zoom * centres[:, 0], height - zoom * centres[:, 1]])
    area = np.pi * (zoom * radius) ** 2
    # With two sizes matplotlib draws each dot where it is; with one it would snap them to whole pixels.
    style = {"facecolors": "black", "linewidths": 0, "antialiaseds": True, "snap": False}
    figure.add_artist(CircleCollection([area, area], offsets=pixels, offset_transform=IdentityTransform(), **style))
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())[..., 0]).save(file, "PNG")
