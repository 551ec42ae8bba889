"""Flows and maps for ParaView."""

import shutil
from collections.abc import Mapping, Sequence
from importlib.resources import as_file, files
from pathlib import Path

import numpy as np
from PIL import Image

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.core.matrices import spectral_norms
from fem_flow.core.progress import report
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.io.write.folder import output_folder
from fem_flow.io.write.vtu import Data, Piece, piece_of, write_pieces
from fem_flow.maps.base import Map
from fem_flow.maps.chain import ChainMap, require_mesh, through_legs
from fem_flow.maps.elastic.map import ElasticMap
from fem_flow.maps.flows.field import FieldMap
from fem_flow.maps.flows.fields import Fields, ShownField, ShownMap, ShownPotentialFlow
from fem_flow.maps.flows.potential import PotentialMap

FLOW_FILES = ("flow.pvd", "tracers.pvd", "flow/0000.vtu", "view.py")
TRACERS = 1_500
MOST_CELLS = 600_000  # in all frames together, which is about 60 MB. Beyond it, steps are skipped.
LEAST_FRAMES = 5
DETAILED_PARTS = 12  # the largest parts, which get fields and tracers: each costs as much as a large one's solves
TILE_PIXELS = 64  # in the texture that the script lays on the material coordinates
NUDGE = 1e-6  # of the differences that take a velocity through a projection


def write_flow(folder: PathLike, g: Map | Sequence[Map]) -> None:
    """Write a flow as flow.pvd, with its tracers and cuts as series of their own, and view.py, which opens them.

    Args:
        folder: Where to write all the files, or none. Earlier results there are replaced, and nothing else is touched.
        g: A potential map or a field map in 2D or 3D, or one for each part of a domain.
    """
    maps = list(g) if isinstance(g, Sequence) else [g]
    if not maps or not all(isinstance(each, PotentialMap | FieldMap) for each in maps):
        raise InputError("write_flow takes a potential map or a field map. For another map, use write_map_mesh.")
    with output_folder(folder, FLOW_FILES) as drafts:
        write_flow_into(drafts, dict(enumerate(maps)))


def write_flow_into(folder: Path, maps: Mapping[int, Map]) -> None:
    """Into an empty folder, from the maps by their parts' numbers."""
    parts = {number: _shown(g, number < DETAILED_PARTS) for number, g in maps.items()}
    volume = sum(g.reference.volume for g in maps.values())
    tracers = {
        number: _lattice(part.map, round(TRACERS * part.map.domain.volume / volume))
        for number, part in parts.items()
        if isinstance(part, ShownPotentialFlow)
    }
    cuts = {
        number: _cut_sides(g.inner_mesh) for number, g in maps.items() if isinstance(g, ChainMap) and len(g.legs) == 1
    }
    (folder / "flow").mkdir()
    entries, times = dict[str, list[str]](), _frame_times(list(parts.values()))
    for step, time in enumerate(times):
        report("Writing the flow", step, len(times))
        series: dict[str, list[Piece]] = {"flow": [], "tracers": [], "cuts": []}
        for number, part in parts.items():
            fields = part.at(time)
            mesh, (at_vertices, in_cells) = fields.mesh, _for_user(part.frame, fields)
            in_cells["part"] = np.full(len(mesh.cells), number, np.int32)
            series["flow"].append(piece_of(part.frame, mesh.points, mesh.cells, at_vertices, in_cells))
            if number in tracers and isinstance(part, ShownPotentialFlow):
                series["tracers"].append(_tracer_piece(part.map, time, tracers[number], at_vertices, in_cells))
            if len(sides := cuts.get(number, ())):
                used, faces = np.unique(mesh.topology.faces[sides], return_inverse=True)
                series["cuts"].append(piece_of(part.frame, mesh.points[used], faces, {}, {}))
        for name, pieces in series.items():
            if pieces:
                write_pieces(folder / (file := f"flow/{'' if name == 'flow' else f'{name}_'}{step:04}.vtu"), pieces)
                entries.setdefault(name, []).append(f'<DataSet timestep="{time!r}" file="{file}"/>\n')
    for name, lines in entries.items():
        text = f'<VTKFile type="Collection" version="0.1">\n<Collection>\n{"".join(lines)}</Collection>\n</VTKFile>\n'
        (folder / f"{name}.pvd").write_text(text, encoding="utf-8")
    with as_file(files(__package__) / "paraview_view.py.txt") as script:
        shutil.copyfile(script, folder / "view.py")
    tiles = np.kron([[255, 150], [150, 255]], np.ones((TILE_PIXELS, TILE_PIXELS))).astype(np.uint8)
    Image.fromarray(tiles).convert("RGB").save(folder / "flow" / "checkerboard.png")


def write_map_mesh(file: PathLike, g: ChainMap) -> None:
    """Write a map's mesh for ParaView, with its stretch and the vertices' places in the reference.

    Args:
        file: A .vtu file.
        g: A map on a mesh, such as a potential or an elastic map.
    """
    require_mesh(g)
    mesh, frame = g.inner_mesh, g.inner_frame
    if isinstance(g, ElasticMap):
        stretch = g.stretch
    else:  # a flow's stretch has no bound in a cell, so take it at the centre
        stretch = spectral_norms(g.jacobian(g.inverse(frame.to_user(mesh.centres))))
    if g.inner_reference_mesh.topology is mesh.topology:
        reference = g.reference_frame.to_user(g.inner_reference_mesh.points)
    else:  # the reference has a mesh of its own
        reference = g.inverse(frame.to_user(mesh.points))
    on_cut = np.isin(np.arange(len(mesh.cells)), _cut_sides(mesh) // (mesh.dim + 1)).astype(np.uint8)
    with atomic_path(file) as draft:
        in_cells: Data = {"stretch": stretch, "cut": on_cut}
        write_pieces(draft, [piece_of(frame, mesh.points, mesh.cells, {"reference": reference}, in_cells)])


def _shown(g: Map, detailed: bool) -> ShownMap | ShownField:
    if isinstance(g, FieldMap):
        return ShownField(g)
    assert isinstance(g, ChainMap)
    return ShownPotentialFlow(g) if detailed and isinstance(g, PotentialMap) else ShownMap(g)


def _frame_times(parts: Sequence[ShownMap | ShownField]) -> list[float]:
    """The times of the largest part that moves, and of those every second or fourth if the frames are too large."""
    times = next((part.times for part in parts if len(part.times) > 2), parts[0].times)
    cells = sum(len(part.map.inner_mesh.cells) for part in parts if isinstance(part, ShownMap))
    while len(times) * cells > MOST_CELLS and len(times) >= 2 * LEAST_FRAMES - 1:
        times = np.union1d(times[::2], 1)
    return times.tolist()


def _for_user(frame: Frame, fields: Fields) -> tuple[Data, Data]:
    """Fields go in single precision, but for `start`, which is a place and may be far from the origin."""
    at_vertices: Data = {name: values.astype(np.float32) for name, values in fields.at_vertices.items()}
    if fields.at_vertices:
        start, velocity, points = fields.at_vertices["start"], fields.at_vertices["velocity"], fields.mesh.points
        if frame.projection:
            change = frame.to_user(points + NUDGE * velocity) - frame.to_user(points - NUDGE * velocity)
            velocity = (change - 360 * np.rint(change / 360) * frame.geographic) / (2 * NUDGE * frame.scale)
        at_vertices["velocity"] = (frame.scale * velocity).astype(np.float32)
        at_vertices["start"], at_vertices["material"] = frame.to_user(start), start.astype(np.float32)
    return at_vertices, {name: values.astype(np.float32) for name, values in fields.in_cells.items()}


def _lattice(g: ChainMap, count: int) -> tuple[Ints, Floats]:
    """The cells and weights of about this many points of a square lattice in the first mesh, or of one point."""
    mesh, spacing = g.inner_reference_mesh, max(count, 1) ** (-1 / g.dim)
    anchor = mesh.centres[mesh.volumes.argmax()]
    lower, upper = (np.trunc((extreme(mesh.points, axis=0) - anchor) / spacing) for extreme in (np.min, np.max))
    spacing *= max(np.prod(upper - lower + 1) / (1000 * TRACERS), 1) ** (
        1 / g.dim
    )  # a thin shape fills little of its box
    lines = [np.arange(first, last + 1) for first, last in zip(lower, upper, strict=True)]
    cells, weights = mesh.locator(anchor + spacing * np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, g.dim))
    return cells[cells >= 0], weights[cells >= 0]


def _tracer_piece(g: PotentialMap, time: float, start: tuple[Ints, Floats], at_vertices: Data, in_cells: Data) -> Piece:
    """Tracers carry the fields of the mesh where they are."""
    cells, weights, now = start[0].copy(), start[1].copy(), g.stopped(time)
    origins = interpolate(g.inner_reference_mesh, cells, weights)
    points = through_legs(now.legs, cells, weights)[0]
    corners = now.inner_mesh.cells[cells]
    carried = {
        name: np.einsum("ni,ni...->n...", weights, at[corners]).astype(at.dtype) for name, at in at_vertices.items()
    }
    carried |= {"start": g.inner_frame.to_user(origins), "material": origins.astype(np.float32)}
    in_cells = {name: values[cells] for name, values in in_cells.items()}
    return piece_of(g.inner_frame, points, np.arange(len(cells))[:, None], carried, in_cells)


def _cut_sides(mesh: Mesh) -> Ints:
    """The boundary's sides that lie on another: those of the slits and cuts that open holes, handles and cavities."""
    sides = np.flatnonzero(mesh.topology.twins < 0)
    places = np.unique(mesh.points, axis=0, return_inverse=True)[1].ravel()
    _, faces, counts = np.unique(
        np.sort(places[mesh.topology.boundary]), axis=0, return_inverse=True, return_counts=True
    )
    return sides[counts[faces.ravel()] > 1]
