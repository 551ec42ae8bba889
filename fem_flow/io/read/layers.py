"""Features from the vector formats that GDAL is allowed to read, alone or in a zip."""

import struct
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from fem_flow.core.child import call_in_child
from fem_flow.core.errors import FileError, InputError
from fem_flow.geometry.globe.systems import crs_text
from fem_flow.io.read.errors import check_archive, reading_seconds
from fem_flow.io.read.features import Feature, named
from fem_flow.io.read.gdal_job import Layer

# Only formats whose data lie in the file itself, or in companions of the same name.
DRIVERS = {
    ".shp": "ESRI Shapefile",
    ".gpkg": "GPKG",
    ".gdb": "OpenFileGDB",
    ".fgb": "FlatGeobuf",
    ".gml": "GML",
    ".kml": "LIBKML",
    ".kmz": "LIBKML",
}
SHAPEFILE_HEAD = 100  # bytes, which give the length of each of its files


def read_layers(file: Path, planar: bool, driver: str | None = None) -> list[Feature]:
    """The features of every layer. A layer's name selects all of its own."""
    features: list[Feature] = []
    for layer in layers_in(file, driver):
        crs = known_system(layer.crs, planar)
        columns = {name: column.tolist() for name, column in layer.columns.items()}
        with np.errstate(invalid="ignore"):  # a NaN is refused later, with its place
            shapes = shapely.from_wkb(layer.geometries, on_invalid="fix")
        for row, shape in enumerate(shapes):
            feature = named(len(features), {name: column[row] for name, column in columns.items()}, shape)
            fault = "has a malformed geometry" if shape is None and layer.geometries[row] is not None else None
            features.append(replace(feature, layer=layer.name, crs=crs, fault=fault))
    return features


def layers_in(file: Path, driver: str | None = None) -> list[Layer]:
    path, suffix = file.resolve(), file.suffix.lower()
    if suffix in (".zip", ".kmz"):
        check_archive(path)
    if suffix == ".zip":
        suffix, sources = _members(path)
    else:
        sources = [str(path)]
        if suffix == ".shp":
            for companion in path.parent.iterdir():
                if companion.stem == path.stem:
                    _check_whole(companion, companion.stat().st_size)
    driver = driver or DRIVERS[suffix]
    module, seconds = "fem_flow.io.read.gdal_job", reading_seconds(path)
    return [layer for source in sources for layer in call_in_child(module, "read", source, driver, seconds=seconds)]


def known_system(crs: str | None, planar: bool) -> str | None:
    try:
        return crs_text(crs)
    except InputError as error:
        if planar:
            return None
        raise FileError(f"{error} Or read the file as planar.") from error


def _members(file: Path) -> tuple[str, list[str]]:
    """A suffix, and the data sets that have it. A download often holds the same data in several formats."""
    with zipfile.ZipFile(file) as archive:
        members = [member for member in archive.infolist() if "__MACOSX" not in member.filename]
        for member in members:
            _check_whole(zipfile.Path(archive, member.filename), member.file_size)
    names = {str(name) for member in members for name in (member.filename.rstrip("/"), *Path(member.filename).parents)}
    for suffix in DRIVERS:
        if suffix != ".kmz" and (found := sorted(name for name in names if name.lower().endswith(suffix))):
            return suffix, [f"/vsizip/{{{file}}}/{name}" for name in found]
    raise FileError("The archive holds no shapefile or other layers. Unpack it, and give the file inside.")


def _check_whole(file: Path | zipfile.Path, size: int) -> None:
    """GDAL passes over the features that a truncated shapefile lacks."""
    if (suffix := file.suffix.lower()) not in (".shp", ".shx", ".dbf"):
        return
    with file.open("rb") as stream:
        head = stream.read(SHAPEFILE_HEAD).ljust(SHAPEFILE_HEAD, b"\0")
    if suffix == ".dbf":
        rows, header, row = struct.unpack_from("<IHH", head, 4)
        length = header + rows * row
    elif head.startswith(b"\x00\x00\x27\x0a"):
        length = 2 * int.from_bytes(head[24:28], "big")
    else:
        raise FileError(f"{file.name} is not part of a shapefile, whatever its suffix says.")
    if size < length:
        raise FileError(f"{file.name} is truncated: it has {size:,} of {length:,} bytes. Copy or export it again.")
