"""Meshes, surfaces and CAD models, each through the library that reads it best."""

import shutil
import tempfile
from pathlib import Path

from fem_flow.core.child import call_in_child
from fem_flow.core.errors import FileError
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.geometry.meshing.gmsh_process import GmshError, call_gmsh
from fem_flow.io.read.geo_script import is_gmsh_mesh, safe_script

MODEL_SECONDS = 600


def read_surface(file: Path) -> CellBlocks:
    """STL, OBJ, PLY or OFF. Only the geometry is read, so no texture or material file is opened."""
    import trimesh

    with file.open("rb") as stream:
        scene = trimesh.load_scene(stream, file_type=file.suffix[1:].lower(), process=False, skip_materials=True)
    meshes = [mesh for mesh in scene.geometry.values() if isinstance(mesh, trimesh.Trimesh)]
    if not meshes:
        raise FileError("It holds no faces: it is damaged, or has only points or lines.")
    vertices, faces = trimesh.util.append_faces([mesh.vertices for mesh in meshes], [mesh.faces for mesh in meshes])
    return CellBlocks(vertices, [("triangle", faces)])


def read_msh(file: Path) -> CellBlocks:
    """gmsh's own format, or ANSYS's of the same suffix."""
    if not is_gmsh_mesh(file):
        return read_with_meshio(file)
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(file, Path(folder, "mesh.msh"))  # away from any script that gmsh would run beside it
        return _by_gmsh("read_mesh", copy, file)


def read_model(file: Path) -> CellBlocks:
    """A .geo script or a CAD file, as the boundary of gmsh's mesh of it."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model" + file.suffix.lower())
        if model.suffix == ".geo":
            model.write_text(safe_script(file, Path(folder)), encoding="utf-8")
        else:
            shutil.copyfile(file, model)
        return _by_gmsh("read_model", model, file)._replace(keep=False)


def _by_gmsh(job: str, copy: Path, file: Path) -> CellBlocks:
    try:
        return CellBlocks(*call_gmsh(f"files.{job}", str(copy), seconds=MODEL_SECONDS))
    except GmshError as error:
        raise FileError(str(error).replace(str(copy), file.name)) from error


def read_with_meshio(file: Path) -> CellBlocks:
    seconds = 10 + file.stat().st_size / 2e5
    return CellBlocks(
        *call_in_child("fem_flow.io.read.meshio_job", "read", str(file.resolve()), meshio_format(file), seconds=seconds)
    )


def meshio_format(file: Path) -> str | None:
    import meshio

    formats = meshio.extension_to_filetypes
    names = formats.get("".join(file.suffixes[-2:]).lower()) or formats.get(file.suffix.lower(), [])
    return next((name for name in names if name not in ("gmsh", "svg")), None)
