"""Pictures of a flow, of a map and of points. They use no pyplot, and so none of matplotlib's global state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from fem_flow.core.arrays import Floats
from fem_flow.core.files import PathLike
from fem_flow.core.progress import report
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.io.checkerboard import Origins, draw_checkerboard
from fem_flow.io.sheet import Sheet
from fem_flow.io.view import INK, View
from fem_flow.maps.chain import ChainMap, require_mesh
from fem_flow.maps.flows.snapshot import Snapshot

TIMES = (0.0, 0.25, 0.5, 0.75, 1.0)
DEPTH_COLOURS = LinearSegmentedColormap.from_list("depth", ["#c8641e", "#23807c", "#1b2350"])
MOST_DOTS = 20_000

Board = list[tuple[Floats, Origins]]


def write_overview(file: PathLike, domain: Domain, maps: Sequence[ChainMap], samples: Floats) -> None:
    """The balls, some Ω_t and the domain under a transported checkerboard, and then the samples."""
    view, boards = _view(domain), list[Board]()
    for time in TIMES:
        report("Drawing", len(boards), len(TIMES))
        boards.append([_seen(view, Snapshot.of(g, time)) for g in maps])
    outline = _domain_facets(domain) @ view.directions.T
    sheet = Sheet(view, [*map(_facets, boards), outline], rows=2, pixels=440)
    for axes, board, time in zip(sheet.panels, boards, TIMES, strict=False):
        draw_checkerboard(axes, view, board, sheet.pixel)
        sheet.caption(axes, f"t = {time:g}")
    _draw_points(sheet.panels[-1], view, outline, samples, sheet.pixel)
    sheet.caption(sheet.panels[-1], f"{len(samples):,} samples")
    sheet.save(file)


def write_map_picture(file: PathLike, g: ChainMap) -> None:
    """A checkerboard on the reference, and its image."""
    require_mesh(g)
    view, frame = _view(g.domain), g.inner_frame

    def unmoved(points: Floats) -> Floats:
        inner = frame.to_inner(points)
        return np.where(g.reference.contains(g.reference_frame.to_user(inner))[:, None], inner, np.nan)

    boards: list[Board] = [[(_boundary(view, frame, g.inner_reference_mesh), unmoved)], [_seen(view, Snapshot.of(g))]]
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


def _boundary(view: View, frame: Frame, mesh: Mesh) -> Floats:
    return view.upright(frame.to_user(mesh.points))[mesh.topology.boundary]


def _seen(view: View, snapshot: Snapshot) -> tuple[Floats, Origins]:
    frame = snapshot.map.inner_frame
    size = frame.scale / view.frame.scale  # so that every part has tiles of one volume
    return _boundary(view, frame, snapshot.mesh), lambda points: size * snapshot.origins(frame.to_inner(points))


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
