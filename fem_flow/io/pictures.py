"""Pictures of a flow, of a map and of points. They use no pyplot, and so none of matplotlib's global state."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from PIL import Image

from fem_flow.core.arrays import Floats
from fem_flow.core.drawing import INK
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.core.progress import report
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.domain.outline_of import as_domain
from fem_flow.io.checkerboard import Origins, draw_checkerboard
from fem_flow.io.sheet import Sheet
from fem_flow.io.view import View
from fem_flow.maps.chain import ChainMap, require_mesh
from fem_flow.maps.flows.potential import PotentialMap

TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)
DEPTH_COLOURS = LinearSegmentedColormap.from_list("depth", ["#c8641e", "#23807c", "#1b2350"])
MOST_DOTS = 20_000
SPECK = 0.01  # of the largest part's volume
FRAMES, COLOURS = 33, 64  # of an animation: smooth enough, in well under a megabyte

Board = list[tuple[Floats, Origins]]


def write_overview(file: PathLike, domain: Domain, maps: Sequence[ChainMap], samples: Floats) -> None:
    """The references, some Ω_t and the domain under a transported checkerboard, and then the samples."""
    view, boards = _view(domain), list[Board]()
    times = TIMES if any(isinstance(g, PotentialMap) for g in maps) else TIMES[-1:] if maps else ()
    for time in times:
        report("Drawing", len(boards), len(times))
        boards.append(_board(view, maps, time))
    outline = _domain_facets(domain) @ view.directions.T
    sheet = Sheet(view, [*map(_facets, boards), outline], rows=1 + (len(times) > 1), pixels=440)
    for axes, board, time in zip(sheet.panels, boards, times, strict=False):
        draw_checkerboard(axes, view, board, sheet.pixel)
        sheet.caption(axes, f"t = {time:g}")
    _draw_points(sheet.panels[-1], view, outline, samples, sheet.pixel)
    sheet.caption(sheet.panels[-1], f"{len(samples):,} samples")
    sheet.save(file)


def write_animation(file: PathLike, g: PotentialMap | Sequence[ChainMap]) -> None:
    """Draw a checkerboard that moves with a flow.

    Args:
        file: A .gif file.
        g: A potential map, or one for each part of a domain.
    """
    maps = list(g) if isinstance(g, Sequence) else [g]
    check_animation(file)
    if not maps or not all(isinstance(each, ChainMap) for each in maps):
        raise InputError("An animation needs a map on a mesh, such as a potential map, and there is none here.")
    view, images = _view(maps[0].domain), []
    boards = [_board(view, maps, time) for time in np.linspace(0, 1, FRAMES).tolist()]
    extent = np.concatenate([_facets(board) for board in boards])
    for number, board in enumerate(boards):
        report("Drawing the animation", number, FRAMES)
        sheet = Sheet(view, [extent], rows=1, pixels=480)
        draw_checkerboard(sheet.panels[0], view, board, sheet.pixel)
        sheet.caption(sheet.panels[0], f"t = {number / (FRAMES - 1):.2f}")
        canvas = FigureCanvasAgg(sheet.figure)
        canvas.draw()
        images.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    palette = images[FRAMES // 2].quantize(
        COLOURS, Image.Quantize.MAXCOVERAGE
    )  # one for all, or the tiles would flicker
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    with atomic_path(file) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, loop=0, duration=[600, *[80] * (FRAMES - 2), 1500])


def check_animation(file: PathLike) -> None:
    if Path(file).suffix.lower() != ".gif":
        raise InputError(f"An animation is written as .gif, and {Path(file).name} is not one.")


def write_map_picture(file: PathLike, g: ChainMap) -> None:
    """Draw a checkerboard on a map's reference, and its image.

    Args:
        file: A PNG, SVG or PDF file.
        g: A map on a mesh, such as a potential or an elastic map.
    """
    require_mesh(g)
    view, frame, start = _view(g.domain), g.inner_frame, as_domain(g.reference)

    def unmoved(points: Floats) -> Floats:
        inner = frame.to_inner(points)
        return np.where(g.reference.contains(g.reference_frame.to_user(inner))[:, None], inner, np.nan)

    vertices, facets = start.inner_boundary
    outline = view.upright(frame.to_user(g.reference_frame.to_inner(start.inner_frame.to_user(vertices))))[facets]
    boards: list[Board] = [[(outline, unmoved)], _board(view, [g], 1.0)]
    sheet = Sheet(view, list(map(_facets, boards)), rows=1, pixels=660)
    for axes, board, caption in zip(sheet.panels, boards, ["reference", "domain"], strict=True):
        draw_checkerboard(axes, view, board, sheet.pixel)
        sheet.caption(axes, caption)
    sheet.save(file)


def write_points_picture(file: PathLike, points: Floats, domain: Domain | None = None, most: int = MOST_DOTS) -> None:
    """2D or 3D points, with the boundary of their domain if it is given. Beyond `most`, they are thinned."""
    dim = points.shape[1]
    view = _view(domain) if domain else View(Frame(points.mean(axis=0), np.ptp(points, axis=0).max() or 1), np.eye(dim))
    facets = _domain_facets(domain) @ view.directions.T if domain else np.empty((0, dim, dim))
    sheet = Sheet(view, [np.concatenate([facets.reshape(-1, dim), view.upright(points)])], rows=1, pixels=1000)
    _draw_points(sheet.panels[0], view, facets, points, sheet.pixel, most)
    sheet.save(file)


def _view(domain: Domain) -> View:
    return View.of(domain.inner_frame, _domain_facets(domain))


def _domain_facets(domain: Domain) -> Floats:
    vertices, facets = domain.inner_boundary
    return vertices[facets]


def _board(view: View, maps: Sequence[ChainMap], time: float) -> Board:
    """A part that is only a few pixels across is drawn at the nearest of its own times, which takes no solve."""
    board: Board = []
    for g in maps:
        if isinstance(g, PotentialMap):
            is_speck = g.domain.volume < SPECK * maps[0].domain.volume
            g = g.stopped(float(g.path.times[abs(g.path.times - time).argmin()]) if is_speck else time)
        frame, mesh = g.inner_frame, g.inner_mesh
        board.append((view.upright(frame.to_user(mesh.points))[mesh.topology.boundary], partial(_origins, view, g)))
    return board


def _origins(view: View, g: ChainMap, points: Floats) -> Floats:
    """At the view's scale, so that all parts have tiles of one volume. Of an overlap, they are one sheet's."""
    inner, origins = g.inner_frame.to_inner(points), np.full(points.shape, np.nan)
    inside = g.inner_mesh.locator(inner)[0] >= 0
    origins[inside] = g._inverse(inner[inside])
    return g.inner_frame.scale / view.frame.scale * origins


def _facets(board: Board) -> Floats:
    return np.concatenate([facets for facets, _ in board])


def _draw_points(axes: Axes, view: View, facets: Floats, points: Floats, pixel: float, most: int = MOST_DOTS) -> None:
    """In a solid, nearer points are darker."""
    view.draw_boundary(axes, facets)
    upright = view.upright(points[:: -(-len(points) // most)])
    spacing = len(upright) ** -0.5 / pixel  # in pixels, since the domain's inner volume is 1
    style: dict[str, Any] = {
        "s": float(np.clip(0.3 * spacing, 0.7, 4)) ** 2,
        "linewidths": 0,
        "snap": False,
        "zorder": 2,
    }
    if view.dim == 2:
        axes.scatter(upright[:, 0], upright[:, 1], color=INK, **style)
    else:
        upright = upright[np.argsort(view.depth(upright))]
        across, up = view.page(upright).T
        axes.scatter(across, up, c=view.depth(upright), cmap=DEPTH_COLOURS, **style)
