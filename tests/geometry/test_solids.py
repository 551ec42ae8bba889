"""Domains from closed surfaces and from meshes, and tetrahedral meshes of them."""

import re

import meshio
import numpy as np
import pytest
import skfem
import trimesh
from scipy import ndimage
from trimesh import creation

import fem_flow as ff
from fem_flow.core.errors import ShapeError
from fem_flow.geometry.boundary.crossings import first_crossing
from fem_flow.geometry.meshing.generate import mesh_boundary
from fem_flow.geometry.meshing.solid import suits_gmsh


def cube(lower=0.0, upper=1.0):
    return creation.box(bounds=np.broadcast_arrays(np.zeros(3) + lower, upper))


def joined(*surfaces):
    return trimesh.util.append_faces([s.vertices for s in surfaces], [s.faces for s in surfaces])


def soup(surface):
    """Each triangle on vertices of its own, which are off by round-off, and half of them turned over."""
    rng = np.random.default_rng(0)
    faces = np.arange(surface.faces.size).reshape(-1, 3)
    return surface.triangles.reshape(-1, 3) + rng.normal(0, 1e-11, (faces.size, 3)), rng.permuted(faces, axis=1)


def with_split_face(close):
    """A cube with one face cut in two, which leaves a crack unless a face of no area closes it."""
    vertices, ((a, b, c), *others) = cube().vertices, cube().faces
    faces = [*others, (a, 8, c), (8, b, c)] + [(a, b, 8)] * close
    return np.vstack([vertices, (vertices[a] + vertices[b]) / 2]), np.array(faces)


def with_decal():
    """A cube beside a square of no thickness, whose two sides are cut along different diagonals."""
    square = [[2, 0, 0], [2, 1, 0], [2, 1, 1], [2, 0, 1]]
    return joined(cube(), trimesh.Trimesh(square, [[0, 1, 2], [0, 2, 3], [1, 0, 3], [1, 3, 2]]))


TORUS = creation.torus(1, 0.3, 12, 8)
# Each case is a surface, its volume, and its numbers of parts, cavities and handles.
SOLIDS = {
    "inward": ((cube().vertices, cube().faces[:, ::-1]), 1, 1, 0, 0),
    "soup": (soup(cube()), 1, 1, 0, 0),
    "double-sided": ((cube().vertices, np.vstack([cube().faces, cube().faces[:, ::-1]])), 1, 1, 0, 0),
    "crack": (with_split_face(close=False), 1, 1, 0, 0),
    "flat face": (with_split_face(close=True), 1, 1, 0, 0),
    "decal": (with_decal(), 1, 1, 0, 0),
    "far": (cube(1e6, 1e6 + 1), 1, 1, 0, 0),
    "bodies": (joined(cube(), cube(2, 4)), 9, 2, 0, 0),
    "corner to corner": (joined(cube(), cube(1, 2)), 2, 2, 0, 0),
    "edge to edge": (joined(cube(), cube([1, 1, 0], [2, 2, 1])), 2, 2, 0, 0),
    "wall": (joined(cube(), trimesh.Trimesh(cube().vertices * [-1, 1, 1], cube().faces)), 2, 1, 0, 0),
    "cavity": (joined(cube(1, 2), cube(0, 3)), 26, 1, 1, 0),
    "body in a cavity": (joined(cube(0, 5), cube(2, 3), cube(1, 4)), 99, 2, 1, 0),
    "torus": (TORUS, TORUS.volume, 1, 0, 1),
}


@pytest.mark.parametrize(("surface", "volume", "parts", "cavities", "genus"), SOLIDS.values(), ids=SOLIDS)
def test_the_solid_that_a_surface_bounds(surface, volume, parts, cavities, genus):
    domain = ff.Domain(surface)
    assert domain.volume == pytest.approx(volume, rel=1e-9)
    assert (len(domain.parts), domain.holes, domain.genus) == (parts, cavities, genus)
    assert domain.is_ball == ((parts, cavities, genus) == (1, 0, 0))
    for mesh in domain.inner_simplices, domain.inner_mesh(300):
        assert mesh.volume == pytest.approx(1, rel=1e-12)
        assert domain.contains(domain.inner_frame.to_user(mesh.centres)).all()


def inside_out(surface):
    return trimesh.Trimesh(surface.vertices, surface.faces[:, ::-1], process=False)


def dented(width, depth):
    """A unit cube with a spike, on a base of this width, driven so deep into one of its faces."""
    vertices, (face, *others) = cube().vertices, cube().faces
    middle = vertices[face].mean(axis=0)
    added = [*(middle + width * (vertices[face] - middle)), middle - depth * cube().face_normals[0]]
    for k, j in ((0, 1), (1, 2), (2, 0)):
        others += [(face[k], face[j], 8 + j), (face[k], 8 + j, 8 + k), (8 + k, 8 + j, 11)]
    return trimesh.Trimesh(np.vstack([vertices, added]), others, process=False)


def with_seam():
    vertices, faces = cube().vertices, cube().faces.copy()
    faces[0, 0], corner = 8, vertices[faces[0, 0]]
    return np.vstack([vertices, corner + 2e-5]), faces


def with_holes():
    fine = cube().subdivide().subdivide().subdivide()
    return fine.vertices, np.delete(fine.faces, [0, 1, 2, 3, 300], axis=0)


SCRAP = trimesh.Trimesh([(2, 0, 0), (2.1, 0, 0), (2, 0.1, 0)], [(0, 1, 2)])


@pytest.mark.parametrize(
    ("surface", "volume", "words"),
    [
        (joined(cube(), cube(0.3, [1.4, 1.5, 1.6])), 1 + 1.1 * 1.2 * 1.3 - 0.7**3, "2 bodies .* united"),
        (joined(cube(), cube([0.5, 0, 0], [1.5, 1, 1])), 1.5, "overlap by 3.3e-01"),
        (joined(cube(), cube(0.8, 2), cube(0.2, 0.4)), 1 + 1.2**3 - 2 * 0.2**3, "2 bodies"),
        (with_seam(), 1, "1 vertices .* seams"),
        (with_holes(), 1, "2 holes"),
        (joined(cube(), SCRAP), 1, "1 stray scraps"),
        (dented(0.02, 1.05), 1 - 0.02**2 / 6, "1 vertices .* slight crossings"),
    ],
)
def test_a_flawed_surface_gives_the_solid_that_it_plainly_encloses(surface, volume, words):
    domain = ff.Domain(surface)
    assert domain.volume == pytest.approx(volume, rel=2e-5)
    (repair,) = domain.repairs
    assert re.search(words, repair)
    assert domain.inner_simplices.volume == pytest.approx(1)


def test_a_cavity_is_outside():
    domain = ff.Domain(SOLIDS["body in a cavity"][0])
    assert domain.contains(np.outer([-1, 0, 0.5, 1.5, 2.5], [1, 1, 1])).tolist() == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("surface", "words"),
    [
        ((cube().vertices, cube().faces[1:]), r"open: 3 edges .* from \(0, "),
        (dented(0.5, 3), r"intersects itself at \(.*no clear inside"),
        (joined(cube(), inside_out(cube(0.3, [1.4, 1.5, 1.6]))), "intersects itself at"),
        ((cube().vertices, cube().faces + 1), "from 0 to 7"),
        ((cube().vertices * [1, 1, np.nan], cube().faces), "NaN"),
        ((cube().vertices, cube().edges), "points or lines"),
    ],
)
def test_a_surface_that_bounds_no_solid_is_refused(surface, words):
    with pytest.raises(ShapeError, match=words):
        ff.Domain(surface)


def test_crossings_are_found_where_they_are():
    edges = np.array([[0, 1], [1, 2], [2, 3], [3, 0]])
    assert first_crossing(np.array([[0, 0], [2, 0], [2, 2], [0, 2.0]]), edges) is None
    assert first_crossing(np.array([[0, 0], [2, 0], [0, 2], [2, 2.0]]), edges).tolist() == [1, 1]
    sphere = creation.icosphere(3)
    assert first_crossing(sphere.vertices, sphere.faces) is None
    for vertex in 0, 100, 641:  # pushed out through the far side
        vertices = np.array(sphere.vertices)
        vertices[vertex] *= -1.2
        np.testing.assert_allclose(first_crossing(vertices, sphere.faces), -sphere.vertices[vertex], atol=0.03)


def test_a_good_surface_is_kept_as_it_is():
    sphere = creation.icosphere(2)
    for size, keep in (0.3, False), (0.15, True):
        mesh = mesh_boundary(sphere.vertices, sphere.faces, size, keep)
        assert (mesh.points[: len(sphere.vertices)] == sphere.vertices).all()
        assert sorted(np.sort(mesh.topology.boundary).tolist()) == sorted(np.sort(sphere.faces).tolist())


@pytest.mark.parametrize("surface", [cube(0, [4, 1, 1]), creation.cylinder(1, 5, sections=24)], ids=["bar", "rod"])
def test_long_triangles_of_a_float32_file_become_good_cells(surface):
    turned = surface.copy().apply_transform(trimesh.transformations.euler_matrix(0.3, 0.4, 0.5))
    domain = ff.Domain((turned.vertices.astype(np.float32), turned.faces))
    mesh = domain.inner_mesh(2000)
    assert mesh.quality.min() > 0.25 and 1000 < len(mesh.cells) < 5000
    assert mesh.volume == pytest.approx(1, rel=1e-12)
    vertices, faces = domain.inner_boundary
    assert (mesh.locator(np.vstack([vertices, vertices[faces].mean(axis=1)]), domain.inner_frame.slack)[0] >= 0).all()


@pytest.mark.filterwarnings("ignore:.*Wedge1.* is deprecated")
@pytest.mark.parametrize("kind", ["MeshTri", "MeshQuad", "MeshTet", "MeshHex", "MeshTri2", "MeshWedge1"])
def test_a_mesh_from_scikit_fem_is_kept(kind):
    given = getattr(skfem, kind)()
    given = given if kind in ("MeshTri2", "MeshWedge1") else given.refined(1)
    domain = ff.Domain(given)
    assert domain.volume == pytest.approx(1) and domain.is_ball and not domain.repairs
    assert len(domain.inner_mesh().points) == given.t.max() + 1


def voxels():
    """The unit cube in 4 × 4 × 4 hexahedra."""
    square = [(0, 0), (1, 0), (1, 1), (0, 1)]
    corners = np.array(list(np.ndindex(4, 4, 4)))[:, None] + [(x, y, z) for z in (0, 1) for x, y in square]
    return meshio.Mesh(np.array(list(np.ndindex(5, 5, 5))) / 4, [("hexahedron", corners @ [25, 5, 1])])


def test_hexahedra_are_cut_alike_however_they_are_numbered():
    given = voxels()
    order = np.random.default_rng(0).permutation(len(given.points))
    domain = ff.Domain(meshio.Mesh(given.points[order], [("hexahedron", np.argsort(order)[given.cells[0].data])]))
    assert domain.volume == pytest.approx(1) and len(domain.inner_mesh().topology.boundary) == 6 * 16 * 2


def test_mixed_blocks_give_the_region_of_the_top_cells():
    points = [[0, 0, 0], [2, 0, 0], [0.5, 0.5, 0], [0, 2, 0], [0, -1, 0], [9, 9, 9], [5, 0, 0], [6, 0, 0], [5, 1, 0]]
    blocks = [("line", [[0, 5]]), ("quad", [[1, 2, 3, 0]]), ("triangle", [[0, 1, 4], [6, 7, 8], [6, 7, 8]])]
    domain = ff.Domain(meshio.Mesh(points, blocks))
    assert domain.dim == 2 and [part.volume for part in domain.parts] == pytest.approx([2, 0.5])
    assert [len(part.inner_mesh().cells) for part in domain.parts] == [3, 1]


def test_a_mesh_with_a_hanging_node_gives_its_region():
    points = [[0, 0], [2, 0], [0, 2], [2, 2], [1, 1]]
    domain = ff.Domain((points, [[0, 1, 2], [1, 3, 4], [4, 3, 2]]))
    assert domain.volume == pytest.approx(4) and len(domain.inner_simplices.cells) == 2
    assert "face to face" in domain.repairs[0]


def test_a_concave_face_cut_into_a_fan_keeps_its_notch():
    ell = [[2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 0]]
    assert ff.Domain((ell, [[0, k, k + 1] for k in range(1, 5)])).volume == pytest.approx(3)


@pytest.mark.parametrize("seed", range(12))
def test_voxels_that_touch_along_edges_in_every_way(seed):
    grid = voxels()
    cells, rng = grid.cells[0].data, np.random.default_rng(seed)
    cells = cells[rng.uniform(size=64) < rng.uniform(0.4, 0.9)]
    filled = np.zeros((4, 4, 4), bool)
    filled[tuple((4 * grid.points[cells].mean(axis=1)).astype(int).T)] = True
    vertices, faces = ff.Domain(meshio.Mesh(grid.points, [("hexahedron", cells)])).inner_boundary
    domain = ff.Domain((vertices, rng.permuted(faces, axis=1)))
    sizes = sorted(np.bincount(ndimage.label(filled)[0].ravel())[1:] / filled.sum(), reverse=True)
    assert [part.volume for part in domain.parts] == pytest.approx(sizes)


def test_a_knife_edge_is_meshed():
    blade = trimesh.convex.convex_hull([[x, y, z] for x, y in [(0, 0), (1, 0), (1, 1e-3)] for z in (0, 1)])
    assert ff.Domain(blade).inner_mesh(300).volume == pytest.approx(1)


def test_a_surface_of_many_needles_is_filled_by_tetgen():
    rod = creation.cylinder(0.5, 2, sections=400)
    vertices, faces = joined(rod, inside_out(cube(-0.1, 0.1)))
    assert not suits_gmsh(vertices, faces)
    assert suits_gmsh(TORUS.vertices, TORUS.faces)
    mesh = mesh_boundary(vertices, faces, 0.3, keep=True)
    assert mesh.volume == pytest.approx(rod.volume - 0.2**3, rel=1e-12)
    assert len(mesh.topology.boundary) == len(faces)
