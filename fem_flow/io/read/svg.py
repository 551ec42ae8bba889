"""The shape in an SVG drawing: what its fills paint dark, or else what its outlines enclose."""

import io
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np
import shapely

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import FileError
from fem_flow.geometry.boundary.repair_polygons import wound_faces
from fem_flow.io.read.features import Feature

if TYPE_CHECKING:
    import svgelements as svg

TURN_STEP = np.radians(1.5)  # between chords, at which a disc lacks 0.01% of its area
PAPER = 0.95  # a fill that is this light is the background's colour, and rubs out what is under it
TEMPLATES = "marker", "mask", "symbol"
EFFECTS = "clip-path", "mask"


def read_svg(file: Path, planar: bool) -> list[Feature]:
    """In the units of the view box, and upright: y is measured up from its lower edge."""
    import svgelements as svg

    document = svg.SVG.parse(_with_templates_as_definitions(file), on_error="raise")
    if not isinstance(document, svg.SVG):
        raise FileError("It has no <svg> element.")
    view = document.viewbox
    to_user = ~svg.Matrix(document.viewbox_transform or "")
    to_user *= svg.Matrix(1, 0, 0, -1, 0, 2 * view.y + view.height if view and view.height else document.height)
    layers: list[tuple[bool, list[shapely.Geometry]]] = []  # runs of dark fills, and of light ones
    lines, strokes = list[shapely.LineString](), 0
    for element in document.elements():
        if not _is_drawn(element):
            continue
        paths = _polylines(abs(svg.Path(element) * to_user))
        filled = element.fill.value is not None and element.fill.alpha > 0
        # A gradient or a pattern has no one colour, and counts as dark.
        dark = filled and (element.fill.luma < PAPER or str(element.values.get("fill")).startswith("url"))
        if filled:
            if not layers or layers[-1][0] != dark:
                layers.append((dark, []))
            layers[-1][1].append(_filled(paths, element.values.get("fill-rule") == "evenodd"))
        if element.stroke.value is not None or not filled:
            lines += map(shapely.LineString, paths)
            strokes += not filled
    painted = shapely.Polygon()
    for dark, fills in layers:
        painted = (shapely.union if dark else shapely.difference)(painted, shapely.union_all(fills))
    if painted.area > 0:
        notes = (f"Paths with no fill were left out: {strokes:,}.",) * bool(strokes)
        return [Feature(file.stem, painted, notes=notes)]
    if not lines:
        raise FileError("It has no dark fill and no outline. Give the shape a colour other than white.")
    return [Feature(file.stem, shapely.MultiLineString(lines), is_line_work=True)]


def _with_templates_as_definitions(file: Path) -> io.BytesIO:
    """svgelements would draw a marker or a symbol where it is defined."""
    root = ElementTree.parse(file).getroot()
    for element in list(root.iter()):
        space, _, tag = element.tag.rpartition("}")
        if tag == "symbol" and "viewBox" in element.attrib:
            raise FileError("It has a symbol with a scale of its own. Unlink or expand the symbols.")
        if tag in TEMPLATES:
            group = ElementTree.Element(f"{space}}}g" if space else "g", element.attrib)
            group.extend(element)
            element.clear()
            element.tag = group.tag[:-1] + "defs"
            element.append(group)
    return io.BytesIO(ElementTree.tostring(root))


def _is_drawn(element: svg.SVGElement) -> bool:
    """Whether it is a visible shape. What would be drawn but cannot be read is refused."""
    import svgelements as svg

    values = element.values
    if values.get("visibility") == "hidden" or str(values.get("opacity")) in ("0", "0.0"):
        return False
    if isinstance(element, svg.Image) or (isinstance(element, svg.Text) and (element.text or "").strip()):
        raise FileError("It has text or a picture in it. Convert that to paths, or remove it.")
    if effects := [name for name in EFFECTS if values.get(name, "none") != "none"]:
        raise FileError(f"It uses a {effects[0]}, which is not applied. Intersect the paths instead, or save as PNG.")
    return isinstance(element, svg.Shape)


def _polylines(path: svg.Path) -> list[Floats]:
    import svgelements as svg

    runs: list[list[Floats]] = [[]]
    for segment in path:
        if isinstance(segment, svg.Move):
            runs.append([])
            continue
        steps = 1
        if not isinstance(segment, svg.Linear):
            headings = np.angle(np.diff(np.asarray(segment.npoint(np.linspace(0, 1, 17))) @ [1, 1j]))
            steps = max(int(abs(np.diff(np.unwrap(headings))).sum() / TURN_STEP), 1)
        points = np.array(segment.npoint(np.linspace(0, 1, steps + 1)), float)
        points[-1] = tuple(segment.end)
        runs[-1].append(points[1:] if runs[-1] else points)
        if isinstance(segment, svg.Close):
            runs.append([])
    return [np.concatenate(run) for run in runs if run]


def _filled(paths: list[Floats], even_odd: bool) -> shapely.Geometry:
    rings = [np.concatenate([path, path[:1]]) for path in paths if len(path) > 2]
    if not rings:
        return shapely.Polygon()
    segments = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in rings])
    faces, windings = wound_faces(segments, shapely.MultiLineString(rings))
    return shapely.union_all(faces[(windings % 2 if even_odd else windings) != 0])
