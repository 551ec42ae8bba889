"""Flows and maps for ParaView, through meshio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.files import PathLike, atomic_path
from fem_flow.core.matrices import spectral_norms
from fem_flow.core.progress import report
from fem_flow.fem.flux import potential_flow
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.chain import ChainMap, require_mesh
from fem_flow.maps.flows.potential import PotentialMap
from fem_flow.maps.flows.snapshot import Snapshot, flow_fields

TRACERS = 1_500
MOST_CELLS = 3_000_000  # in all frames together; beyond it, steps are skipped
LEAST_FRAMES = 12
CELL_TYPES = {1: "vertex", 3: "triangle", 4: "tetra"}


@dataclass(frozen=True)
class _Piece:
    """Cells of one kind, with data, in the user's coordinates."""

    points: Floats
    cells: Ints
    point_data: dict[str, Any]
    cell_data: dict[str, Any]


def write_flow(folder: Path, maps: Sequence[PotentialMap]) -> None:
    """flow.pvd, and in flow/ a .vtu for each time, with Ω_t and the tracers of every part."""
    times, total = _frame_times(maps), sum(g.domain.volume for g in maps)
    parts = [_frames(g, part, times, round(TRACERS * g.domain.volume / total)) for part, g in enumerate(maps)]
    (folder / "flow").mkdir()
    entries = []
    for step, (time, *frames) in enumerate(zip(times, *parts, strict=True)):
        report("Writing the flow", step, len(times))
        name = f"flow/{step:04}.vtu"
        meshes, tracers = zip(*frames, strict=True)
        _write(folder / name, [_joined(meshes), _joined(tracers)])
        entries.append(f'<DataSet timestep="{float(time)!r}" file="{name}"/>\n')
    collection = (
        f'<VTKFile type="Collection" version="0.1">\n<Collection>\n{"".join(entries)}</Collection>\n</VTKFile>\n'
    )
    (folder / "flow.pvd").write_text(collection, encoding="utf-8")


def write_map_mesh(file: PathLike, g: ChainMap) -> None:
    """The domain's mesh as .vtu, with the map's stretch in each cell and each vertex's place in the reference."""
    require_mesh(g)
    mesh, frame = g.inner_mesh, g.inner_frame
    stretch = getattr(g, "stretch", None)
    if stretch is None:  # a flow's stretch has no bound in a cell, so take it at the centre
        stretch = spectral_norms(g.jacobian(g.inverse(frame.to_user(mesh.centres))))
    if len(g.legs) == 1:
        data = {"reference": g.reference_frame.to_user(g.inner_reference_mesh.points)}
    else:  # the reference has a mesh of its own
        data = {"reference": g.inverse(frame.to_user(mesh.points))}
    with atomic_path(file) as draft:
        _write(draft, [_mesh_piece(mesh, frame, data, {"stretch": stretch})])


def _frame_times(maps: Sequence[PotentialMap]) -> Floats:
    times = max((g.path.times for g in maps), key=len)
    count = min(len(times), max(MOST_CELLS // sum(len(g.inner_mesh.cells) for g in maps), LEAST_FRAMES))
    return times[np.linspace(0, len(times) - 1, count).round().astype(int)]


def _frames(g: PotentialMap, part: int, times: Floats, tracers: int) -> Iterator[tuple[_Piece, _Piece]]:
    (segment,), frame = g.path.inner_segments, g.inner_frame
    flow, origins = potential_flow(segment.topology), _lattice(g, tracers)
    starts = frame.to_user(interpolate(segment.mesh(0), *Snapshot.of(g, 0).follow(origins)))
    for time in times:
        snapshot, fields = Snapshot.of(g, time), flow_fields(segment, flow, time)
        mesh, (cells, weights) = snapshot.mesh, snapshot.follow(origins)
        fields = {name: frame.scale**2 * values for name, values in fields.items() if name != "velocity"} | {
            "velocity": _user_velocity(frame, mesh.points, fields["velocity"])
        }
        carried = {name: np.einsum("ni,ni...->n...", weights, at[mesh.cells[cells]]) for name, at in fields.items()}
        fields["start"], carried["start"] = frame.to_user(segment.positions[0]), starts
        points, vertices = frame.to_user(interpolate(mesh, cells, weights)), np.arange(len(cells))[:, None]
        yield (
            _mesh_piece(mesh, frame, fields, _labels(len(mesh.cells), part, tracer=False)),
            _Piece(points, vertices, carried, _labels(len(cells), part, tracer=True)),
        )


def _labels(count: int, part: int, tracer: bool) -> dict[str, Ints]:
    return {"part": np.full(count, part, np.int32), "tracer": np.full(count, tracer, np.uint8)}


def _lattice(g: ChainMap, count: int) -> Floats:
    """About this many points of a square lattice in the reference, whose inner volume is 1."""
    spacing = max(count, 1) ** (-1 / g.dim)
    line = spacing * np.arange(-int(1 / spacing), int(1 / spacing) + 1)
    points = np.stack(np.meshgrid(*[line] * g.dim), axis=-1).reshape(-1, g.dim)
    return points[g.reference.contains(g.inner_frame.scale * points)]


def _user_velocity(frame: Frame, points: Floats, velocity: Floats) -> Floats:
    if not frame.projection:
        return frame.scale * velocity
    step = 1e-6
    change = frame.to_user(points + step * velocity) - frame.to_user(points - step * velocity)
    return (change - 360 * np.rint(change / 360)) / (2 * step)


def _mesh_piece(mesh: Mesh, frame: Frame, point_data: dict[str, Any], cell_data: dict[str, Any]) -> _Piece:
    """A cell across the antimeridian gets vertices of its own, or it would be drawn across the whole world."""
    points, cells = frame.to_user(mesh.points), mesh.cells.copy()
    if frame.projection:
        turns = np.rint((points[cells, 0] - points[cells[:, :1], 0]) / 360)
        far = turns != 0
        sources = np.append(np.arange(len(points)), cells[far])
        cells[far] = np.arange(len(points), len(sources))
        points, point_data = points[sources], {name: values[sources] for name, values in point_data.items()}
        points[cells[far], 0] -= 360 * turns[far]
    return _Piece(points, cells, point_data, cell_data)


def _joined(pieces: Sequence[_Piece]) -> _Piece:
    cells = np.concatenate(_renumbered(pieces))
    point_data, cell_data = _stacked([p.point_data for p in pieces]), _stacked([p.cell_data for p in pieces])
    return _Piece(np.concatenate([piece.points for piece in pieces]), cells, point_data, cell_data)


def _renumbered(pieces: Sequence[_Piece]) -> list[Ints]:
    offsets = np.cumsum([0, *(len(piece.points) for piece in pieces[:-1])])
    return [(piece.cells + offset).astype(np.int32) for piece, offset in zip(pieces, offsets, strict=True)]


def _stacked(data: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {name: np.concatenate([own[name] for own in data]) for name in data[0]}


def _write(file: Path, pieces: Sequence[_Piece]) -> None:
    def in_space(values: Any) -> Any:
        return np.pad(values, ((0, 0), (0, 3 - values.shape[1]))) if values.ndim == 2 else values

    mesh = meshio.Mesh(
        in_space(np.concatenate([piece.points for piece in pieces])),
        [(CELL_TYPES[cells.shape[1]], cells) for cells in _renumbered(pieces)],
        {name: in_space(values) for name, values in _stacked([piece.point_data for piece in pieces]).items()},
        {name: [piece.cell_data[name] for piece in pieces] for name in pieces[0].cell_data},
    )
    meshio.vtu.write(file, mesh, compression=None)  # doubles barely compress, and zlib would take most of the time
