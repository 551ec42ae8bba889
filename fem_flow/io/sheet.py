"""A page of panels, and how a picture is saved."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fem_flow.core.arrays import Floats
from fem_flow.core.drawing import INK
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.io.view import View

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

DPI = 100


def picture_format(file: PathLike) -> str:
    if (suffix := Path(file).suffix.lower()) not in PICTURE_SUFFIXES:
        raise InputError(f"A picture is written as {', '.join(PICTURE_SUFFIXES)}, and {Path(file).name} is none.")
    return suffix[1:]


class Sheet:
    """Panels at one scale, each centred on its own upright points and so many `pixels` along its longer side."""

    CAPTION = 30

    def __init__(self, view: View, contents: Sequence[Floats], rows: int, pixels: int) -> None:
        pages = [view.page(points).reshape(-1, 2) for points in contents]
        span = 1.06 * np.max([np.ptp(page, axis=0) for page in pages], axis=0)
        span = np.maximum(span, span.max() / 3 or 1)
        self.pixel = float(span.max()) / pixels
        (width, height), columns = span / self.pixel, len(contents) // rows
        size = np.array([columns * width, rows * (height + self.CAPTION)])
        self.figure = Figure(figsize=tuple(size / DPI), dpi=DPI, facecolor="white")
        self.panels = []
        for number, page in enumerate(pages):
            row, column = divmod(number, columns)
            corner = [column * width, (rows - 1 - row) * (height + self.CAPTION) + self.CAPTION]
            axes = self.figure.add_axes((*(corner / size), *([width, height] / size)))
            (left, bottom), (right, top) = (page.min(axis=0) + page.max(axis=0) + [-span, span]) / 2
            axes.set(xlim=(left, right), ylim=(bottom, top), autoscale_on=False)
            axes.set_axis_off()
            self.panels.append(axes)

    def caption(self, axes: Axes, text: str) -> None:
        axes.text(0.5, -0.01, text, transform=axes.transAxes, ha="center", va="top", size=11, color=INK)

    def save(self, file: PathLike) -> None:
        save_figure(file, self.figure, DPI)


def save_figure(file: PathLike, figure: Figure, dpi: int) -> None:
    kind = picture_format(file)
    with atomic_path(file) as draft:
        figure.savefig(draft, format=kind, dpi=dpi)
