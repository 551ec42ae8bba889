"""Surfaces of flat faces. Only their geometry is read, so no texture or material file is opened."""

import io
import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from fem_flow.core.errors import FileError
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.io.read.errors import check_archive
from fem_flow.io.read.text import text_of

NO_FACES = "It holds no faces: it is damaged, or has only points or lines."
STL_HEADER, STL_FACE = 84, 50  # bytes, in a binary file
COMPRESSED = re.compile(rb"KHR_draco_mesh_compression|(EXT|KHR)_meshopt_compression")


def read_scene(file: Path) -> CellBlocks:
    """STL, glTF or 3MF, with each body where its scene puts it."""
    import trimesh

    data, kind = file.read_bytes(), file.suffix[1:].lower()
    if kind == "3mf":
        check_archive(file)
    elif kind == "stl":
        size = STL_HEADER + STL_FACE * int.from_bytes(data[STL_HEADER - 4 : STL_HEADER], "little")
        if b"\0" in data[STL_HEADER - 4 : STL_HEADER] and STL_HEADER < size < len(data) < size + 2**10:
            data = data[:size]  # some programs pad a binary file, which trimesh then takes for text
    elif COMPRESSED.search(data):
        raise FileError("Its meshes are compressed. Export it without Draco or meshopt compression.")
    buffers = {other.name: other.read_bytes() for other in file.parent.glob("*.bin") if other.name.encode() in data}
    scene = trimesh.load_scene(io.BytesIO(data), kind, buffers, process=False, skip_materials=True)
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    meshes = [(mesh, matrix) for matrix, name in placed if isinstance(mesh := scene.geometry[name], trimesh.Trimesh)]
    if not meshes:
        raise FileError(NO_FACES)
    vertices = [mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3] for mesh, matrix in meshes]
    points, faces = trimesh.util.append_faces(vertices, [mesh.faces for mesh, _ in meshes])
    return CellBlocks(points, [("triangle", faces)])


def read_ply(file: Path) -> CellBlocks:
    import plyfile

    header, end, body = file.read_bytes().partition(b"end_header")
    lines = [line.strip() for line in header.removeprefix(BOM_UTF8).splitlines()]
    lines = [line for line in lines if line and not line.startswith((b"comment", b"obj_info"))]  # of any encoding
    with TemporaryFile() as plain:
        plain.write(b"\n".join([*lines, end, re.sub(rb"\A *(\r\n?|\n)", b"", body)]))
        try:  # one call for all the faces if they are triangles, and otherwise one for each
            plain.seek(0)
            data = plyfile.PlyData.read(plain, known_list_len={"face": {"vertex_indices": 3, "vertex_index": 3}})
        except plyfile.PlyElementParseError:
            plain.seek(0)
            data = plyfile.PlyData.read(plain)
    if "face" not in data:
        raise FileError(NO_FACES)
    faces = data["face"]["vertex_indices" if "vertex_indices" in data["face"] else "vertex_index"]
    points = np.column_stack([data["vertex"][axis] for axis in "xyz"])
    return CellBlocks(points, [("triangle", np.array(faces))]) if faces.ndim == 2 else _polygons(points, faces)


# trimesh and meshio lose a body of an OBJ with relative indices, and fail on tabs or mixed faces. Both formats are
# rows of numbers, and are taken as such.


def read_obj(file: Path) -> CellBlocks:
    vertices, faces = [], []
    for kind, *values in _rows(re.sub(r"/\S*", "", text_of(file).replace("\\\n", " "))):
        if kind == "v":
            vertices.append(values[:3])
        elif kind == "f":
            faces.append([index - 1 if index >= 0 else len(vertices) + index for index in map(int, values)])
        elif kind == "surf":
            raise FileError("It has free-form surfaces. Export it with polygons, or as STEP.")
    return _polygons(np.array(vertices, float), faces)


def read_off(file: Path) -> CellBlocks:
    counts, *rows = _rows(re.sub(r"[A-Z]*OFF", "", text_of(file), count=1))
    vertices, faces = rows[: int(counts[0])], rows[int(counts[0]) :][: int(counts[1])]
    if len(faces) < int(counts[1]) or any(len(face) <= int(face[0]) for face in faces):
        raise FileError(f"It is truncated: it should have {int(counts[1]):,} faces.")
    corners = ([int(index) for index in face[1 : int(face[0]) + 1]] for face in faces)
    return _polygons(np.array([vertex[:3] for vertex in vertices], float), corners)


def _rows(text: str) -> Iterable[list[str]]:
    return filter(None, map(str.split, re.sub("#.*", "", text).split("\n")))


def _polygons(points: np.ndarray, faces: Iterable[Sequence[int]]) -> CellBlocks:
    by_corners = defaultdict(list)
    for face in faces:
        by_corners[len(face)].append(face)
    if not (blocks := [("polygon", np.array(faces)) for count, faces in by_corners.items() if count > 2]):
        raise FileError(NO_FACES)
    return CellBlocks(points, blocks)
