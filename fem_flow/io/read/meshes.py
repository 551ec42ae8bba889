"""Finite element meshes, through gmsh or meshio."""

import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from fem_flow.core.child import call_in_child
from fem_flow.core.errors import FileError
from fem_flow.geometry.domain.foreign_meshes import CellBlocks
from fem_flow.geometry.meshing.gmsh_process import GmshError, call_gmsh
from fem_flow.io.read.errors import reading_seconds
from fem_flow.io.read.geo_script import is_gmsh_mesh

GMSH_SECONDS = 600

# The formats of which meshio is tested to give the whole mesh, with its names for them.
MESHIO_FORMATS = {
    **{".vtu": "vtu", ".vtk": "vtk", ".xdmf": "xdmf", ".xmf": "xdmf", ".med": "med", ".xml": "dolfin-xml"},
    **{".mesh": "medit", ".meshb": "medit", ".inp": "abaqus", ".su2": "su2", ".ugrid": "ugrid", ".vol": "netgen"},
    **{".avs": "avsucd", ".f3grid": "flac3d", ".h5m": "h5m", ".hmf": "hmf", ".mdpa": "mdpa"},
    **dict.fromkeys([".e", ".exo", ".ex2"], "exodus"),
    **dict.fromkeys([".bdf", ".fem", ".nas"], "nastran"),
    **dict.fromkeys([".dat", ".tec"], "tecplot"),
    **dict.fromkeys([".node", ".ele"], "tetgen"),
}
# What meshio would pass over, or follow out of the file: a pattern, how often it may occur, and its name.
UNREAD = {
    "vtu": [(rb"<Piece\b", 1, "several pieces")],
    "xdmf": [
        (rb"<DataItem[^>]*>\s*[^<:]*[/\\][^<:]*:|<DataItem[^>]*Binary[^>]*>[^<]*[/\\]", 0, "data in another folder")
    ],
    "su2": [(rb"^NPOIN", 1, "several zones")],
    "tecplot": [(rb"^\s*ZONE\b(?!TYPE)", 1, "several zones")],
    "nastran": [(rb"^CORD[12][RCS]", 0, "coordinate systems of its own"), (rb"^INCLUDE", 0, "included files")],
    "abaqus": [
        (rb"^\*Node\s*(,|$)", 1, "several parts or lists of nodes"),
        (rb"^\*Instance", 1, "several instances"),
        (rb"^\*Instance.*\n(\*\*.*\n)*\s*[-+.\d]", 0, "an instance that is moved"),
        (
            rb"^\*(System|Ngen|Nfill|Ncopy|Nmap|Elgen|Elcopy)\b|^\*Node.*system\s*=\s*[CS]",
            0,
            "generated or moved nodes",
        ),
        (rb"^\*Include|^\*(Node|Element).*input\s*=", 0, "included files"),
    ],
}


def read_msh(file: Path) -> CellBlocks:
    """gmsh's own format, or ANSYS's of the same suffix."""
    if not is_gmsh_mesh(file):
        return read_with_meshio(file, "ansys")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(file, Path(folder, "mesh.msh"))  # away from any script that gmsh would run beside it
        return CellBlocks(*by_gmsh("files.read_mesh", copy, file))


def by_gmsh(job: str, copy: Path, file: Path, *arguments: object) -> Any:
    """What the job gives for a copy of the file."""
    try:
        return call_gmsh(job, str(copy), *arguments, seconds=GMSH_SECONDS)
    except GmshError as error:
        raise FileError(str(error).replace(str(copy), file.name).replace(f"{copy.parent}/", "")) from error


def read_with_meshio(file: Path, kind: str | None = None) -> CellBlocks:
    kind = kind or MESHIO_FORMATS[file.suffix.lower()]
    data = file.read_bytes() if kind in UNREAD else b""
    for pattern, most, name in UNREAD.get(kind, []):
        if len(re.findall(pattern, data, re.MULTILINE | (kind != "vtu") * re.IGNORECASE)) > most:
            raise FileError(f"It has {name}, which meshio does not read. Export the mesh as one piece, or as .msh.")
    job = "fem_flow.io.read.meshio_job", "read", str(file.resolve()), kind
    return CellBlocks(*call_in_child(*job, seconds=reading_seconds(file)))
