"""The boundary of a script's or a CAD file's model, as flat facets.

OpenCASCADE's solids go to its own tessellator. Its facets are as long as a face is straight, so that a rod needs
hundreds where triangles of even sides would number a million. All else goes to gmsh's mesher, at second order: the
middle nodes lie on the model, and so measure what the corners alone lose.
"""

import gmsh
import numpy as np

from fem_flow.core.arguments import MAX_CELLS
from fem_flow.core.arrays import Ints
from fem_flow.core.errors import LimitError
from fem_flow.geometry.meshing.gmsh_jobs.files import blocks_on
from fem_flow.geometry.meshing.gmsh_jobs.session import node_points, session, set_options
from fem_flow.geometry.meshing.model_cut import Cut, Plane, closed_in_planes

Entities = list[tuple[int, int]]

UNSET = 1  # a number of edges to a full turn that no script would ask for
FLAT = 1e-4  # of the extent: a thinner model is a plane one. OpenCASCADE pads its boxes.
SEAM = 1e-6  # of the extent: loose faces that are closer are sewn together
# The first cut by gmsh's mesher, by whether it is of a solid: edges to a full turn, and the least edge over the extent.
EDGES_PER_TURN = {False: 128, True: 40}
FINEST_EDGE = {False: 1e-3, True: 5e-3}
# OpenCASCADE's facets miss about a third of the sag that it is asked for, times the curved area. So this many times
# tolerance × volume / curved area meets the tolerance at the first cut.
SAG_PER_TOLERANCE = 2.6
# That is needlessly fine for a thin wall, whose two sides' errors cancel. So the first sag is no less than this share
# of a curved face's size, unless that is over this share of volume / curved area, where the two sides could meet.
LEAST_SAG, MOST_SAG = 2e-4, 0.1
WIDEST_ANGLE = 0.8  # radians, which leaves the smallest bore 16 sides
MANY_CURVES = 100  # round a flat face, which is then quicker to fill outside OpenCASCADE
SAG_OVERSHOOT = 2.0  # it holds the sag only at the points that it tries


def cut_model(file: str, tolerance: float, sag: float, obey_script: bool) -> Cut:
    """Cells on the solids' boundaries, or else on the surfaces. Their chords' `sag` is relative to the first cut's."""
    with session(MeshSizeFromCurvature=UNSET, LcIntegrationPrecision=1e-4):  # the default takes minutes on an arc
        gmsh.option.setString("Geometry.OCCTargetUnit", "MM")  # OpenCASCADE would remember the last file's
        gmsh.open(file)
        if (dim := gmsh.model.getDimension()) < 2:
            return Cut(np.zeros((1, 3)), [])
        # As in gmsh's own output, physical groups choose what counts.
        groups = gmsh.model.getPhysicalGroups(dim)
        tags = {abs(int(tag)) for group in groups for tag in gmsh.model.getEntitiesForPhysicalGroup(*group)}
        entities = [(dim, tag) for tag in sorted(tags)] or gmsh.model.getEntities(dim)
        boxes = np.reshape([gmsh.model.getBoundingBox(*entity) for entity in entities], (-1, 3))
        sides = np.ptp(boxes, axis=0)
        solid = bool(dim == 3 or sides.min() > FLAT * sides.max())
        is_cad = solid and set(entities) <= set(gmsh.model.occ.getEntities(dim))
        if is_cad:
            entities = _joined(entities, SEAM * sides.max())
        faces = gmsh.model.getBoundary(entities, oriented=False) if entities[0][0] == 3 else entities
        as_scripted = obey_script and gmsh.option.getNumber("Mesh.MeshSizeFromCurvature") != UNSET
        if is_cad and entities[0][0] == 3 and not as_scripted:
            return _tessellated(entities, faces, tolerance, sag)
        _mesh(solid, sides.max(), sag, as_scripted)
        if entities[0][0] == 3 and not is_cad:
            faces = gmsh.model.getBoundary(_outermost(entities), oriented=False)
        return Cut(node_points(), blocks_on(faces), as_scripted=as_scripted)


def _joined(entities: Entities, seam: float) -> Entities:
    """CAD solids united, or loose faces such as those of IGES sewn into solids, so that their facets agree."""
    cad = gmsh.model.occ
    if entities[0][0] == 2:
        healed = cad.healShapes(entities, seam, False, False, False, sewFaces=True, makeSolids=True)
        entities = [entity for entity in healed if entity[0] == 3] or [entity for entity in healed if entity[0] == 2]
    elif len(entities) > 1:
        entities = cad.fuse(entities[:1], entities[1:])[0]
    cad.synchronize()
    return entities


def _tessellated(solids: Entities, faces: Entities, tolerance: float, sag: float) -> Cut:
    volume = sum(abs(gmsh.model.occ.getMass(*solid)) for solid in solids)
    areas = [gmsh.model.occ.getMass(*face) for face in faces if _is_curved(face)]
    thickness = volume / sum(areas) if areas else np.cbrt(volume)
    least = min(LEAST_SAG * np.sqrt(np.mean(areas or [0])), MOST_SAG * thickness)
    depth = sag * max(SAG_PER_TOLERANCE * tolerance * thickness, least)
    set_options(StlLinearDeflectionRelative=0, StlLinearDeflection=depth, StlAngularDeflection=WIDEST_ANGLE)
    planes = _left_open(faces)
    gmsh.model.mesh.clear()
    gmsh.model.mesh.importStl()
    gmsh.model.mesh.renumberNodes()
    points = node_points()
    triangles = np.concatenate([cells for _, cells in blocks_on([face for face in faces if face not in planes])])
    if planes:
        triangles = closed_in_planes(points, triangles, list(planes.values()))
    return Cut(points, [("triangle", triangles)], volume, SAG_OVERSHOOT * depth * bool(areas))


def _left_open(faces: Entities) -> dict[tuple[int, int], Plane]:
    """Take out flat faces with many holes, of which no two meet. OpenCASCADE's time grows with their square."""
    planes, taken = {}, set[int]()
    for face in faces:
        curves = gmsh.model.getAdjacencies(*face)[1]
        if len(curves) > MANY_CURVES and not _is_curved(face) and taken.isdisjoint(curves):
            taken.update(curves)
            place = gmsh.model.getParametrizationBounds(*face)[0]
            planes[face] = gmsh.model.getValue(*face, place), gmsh.model.getNormal(face[1], place)
    if planes:
        gmsh.model.removeEntities(gmsh.model.getEntities(3) + list(planes))
    return planes


def _is_curved(face: tuple[int, int]) -> bool:
    return gmsh.model.getType(*face) != "Plane"


def _mesh(solid: bool, extent: float, sag: float, as_scripted: bool) -> None:
    if not as_scripted:
        set_options(MeshSizeFromCurvature=EDGES_PER_TURN[solid] / np.sqrt(sag))
        if solid and (EDGES_PER_TURN[solid] ** 2 / sag > MAX_CELLS):  # about the facets of a sphere
            raise LimitError(f"The tolerance calls for more than the limit of {MAX_CELLS:,} faces. Allow a larger one.")
    given = gmsh.option.getNumber("Mesh.MeshSizeMin") if as_scripted else 0
    finest = max(given, FINEST_EDGE[solid] * extent * sag)
    largest = max(gmsh.option.getNumber("Mesh.MeshSizeMax"), finest)
    set_options(MeshSizeMin=finest, MeshSizeMax=largest, MeshSizeExtendFromBoundary=solid)
    set_options(ElementOrder=2, SecondOrderLinear=0, HighOrderOptimize=0)
    gmsh.model.mesh.generate(2)
    gmsh.model.mesh.renumberNodes()


def _triangles_round(volume: tuple[int, int]) -> Ints:
    blocks = blocks_on(gmsh.model.getBoundary([volume], oriented=False))
    halves = {"triangle": [[0, 1, 2]], "quad": [[0, 1, 2], [0, 2, 3]]}
    return np.concatenate([cells[:, halves[name.rstrip("0123456789")]].reshape(-1, 3) for name, cells in blocks])


def _outermost(volumes: Entities) -> Entities:
    """Without those inside another that has no cavity for them, of which their surfaces would make one."""
    points = node_points()
    skins = list(map(_triangles_round, volumes))
    boxes = np.array([gmsh.model.getBoundingBox(*volume) for volume in volumes])
    within = np.asarray(((boxes[:, None] - boxes) * np.repeat([1, -1], 3) > 0).all(axis=2))
    for inner, outer in np.argwhere(within):
        from fem_flow.geometry.boundary.membership import Region  # few models need numba

        apart = not np.isin(skins[inner], skins[outer]).any()
        within[inner, outer] = apart and Region(points, skins[outer]).contains(points[skins[inner][:, 0]]).all()
    return [volume for volume, hosts in zip(volumes, within, strict=True) if not hosts.any()]
