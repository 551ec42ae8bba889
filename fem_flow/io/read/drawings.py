"""The shape in a DXF drawing, or in a picture of dark on light."""

import re
from pathlib import Path

import numpy as np
import shapely

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError
from fem_flow.geometry.boundary.rings import polygons_in
from fem_flow.io.images import ink_of
from fem_flow.io.read.features import Feature
from fem_flow.io.read.layers import layers_in

ANNOTATION = re.compile("Text|Dimension|Leader|Attribute|AcDbPoint")
BODIES = re.compile(rb"^\s*0\r?\n(3DSOLID|REGION|BODY|SURFACE|MESH)\s*$", re.MULTILINE)  # which GDAL passes over
LEVEL = 1e-6  # of the extent: the most by which the heights in a flat drawing differ

UNKNOWN_GREY = 205  # of 255. An occupancy map has it where the robot has not looked.
STRAIGHTENINGS = 1.0, 0.7, 0.5, 0.3, 0.1, 0.0  # pixels by which an outline may move, to lose its staircase
AREA_KEPT = 2e-3  # the share of the area that this may change


def read_dxf(file: Path, planar: bool) -> list[Feature]:
    """The lines of each layer. Hatches count only if there are no lines, since they repeat an outline."""
    if body := BODIES.search(file.read_bytes()):
        raise FileError(f"It has a {body[1].decode()}, which cannot be read. Explode it, or export STEP or STL.")
    (entities,) = layers_in(file, "DXF")
    columns = entities.columns
    drawn = [not ANNOTATION.search(kind or "") for kind in columns["SubClasses"]] & (columns["PaperSpace"] != 1)
    shapes, layers = shapely.from_wkb(entities.geometries[drawn]), columns["Layer"][drawn]
    while (shapely.get_type_id(shapes) > shapely.GeometryType.POLYGON).any():
        shapes, rows = shapely.get_parts(shapes, return_index=True)
        layers = layers[rows]
    if (is_line := shapely.get_dimensions(shapes) == 1).any():
        lines, layers = shapes[is_line], layers[is_line]
    else:
        lines, rows = shapely.get_rings(shapes, return_index=True)
        layers = layers[rows]
    sides = np.ptp(np.nan_to_num(shapely.get_coordinates(lines, include_z=True)), axis=0) if len(lines) else np.zeros(3)
    if sides[2] > LEVEL * sides.max():
        raise FileError("Its lines are not all at one height. Flatten the drawing, or export a solid as STEP.")
    return [
        Feature(layer, shapely.force_2d(shapely.multilinestrings(lines[layers == layer])), is_line_work=True)
        for layer in dict.fromkeys(layers)
    ]


def read_mask(file: Path, invert: bool) -> shapely.Geometry:
    """The darker half of the tones, or the lighter half. A pixel is a unit square, and the origin is at lower left."""
    ink = ink_of(file)
    if invert:
        greys = np.rint(255 * (1 - ink[(ink > ink.min()) & (ink < ink.max())]))
        if ink.max() == 1 - UNKNOWN_GREY / 255 or 2 * (greys == UNKNOWN_GREY).sum() > len(greys):
            ink = np.where(ink >= 1 - UNKNOWN_GREY / 255, 1, ink)
    darkest, lightest = (ink.max(), ink.min()) if np.ptp(ink) else (1, 0)
    cover = (ink - lightest) / (darkest - lightest)
    outline = _traced(1 - cover if invert else cover)
    if outline.is_empty:
        raise FileError(f"It has nothing {'light' if invert else 'dark'} in it, and so no shape.")
    straightened = (outline.simplify(distance) for distance in STRAIGHTENINGS)
    return next(shape for shape in straightened if abs(shape.area / outline.area - 1) <= AREA_KEPT)


def _traced(cover: Floats) -> shapely.MultiPolygon:
    """Where the cover, linear between the pixels' centres and level from the outermost to the frame, is over a half."""
    import contourpy

    x, y = (np.r_[0, np.arange(count) + 0.5, count] for count in cover.shape[::-1])
    tracer = contourpy.contour_generator(x, y, np.pad(cover[::-1], 1, "edge"), fill_type="ChunkCombinedOffsetOffset")
    (points,), (rings,), (polygons,) = tracer.filled(0.5, np.inf)  # type: ignore[misc]
    if points is None:
        return shapely.MultiPolygon()
    shapes = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (rings, polygons))
    return shapely.multipolygons(polygons_in(shapes))
