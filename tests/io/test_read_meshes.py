"""Meshes, surfaces, CAD models and gmsh scripts."""

import subprocess
import sys
from pathlib import Path

import meshio
import numpy as np
import pytest
import trimesh

import fem_flow as ff
from fem_flow.core.errors import FileError
from fem_flow.io.read.meshes import MESHIO_FORMATS

MESHES = Path(__file__).parents[2] / "meshes"
BRICK = trimesh.creation.box([1, 2, 3])
SQUARE = 'SetFactory("OpenCASCADE");\nRectangle(1) = {0, 0, 0, 2, 2};\n'
EXAMPLES = {
    "ell": (3, 1e-12),
    "star": (5 * 0.45 * np.sin(np.pi / 5), 1e-12),
    "horseshoe": (10 * np.pi / 16, 2e-3),
    "dumbbell": (2 * np.pi + 0.05, 2e-3),
    "spiral": (4 * np.pi * 0.6 * 1.8, 5e-3),
    "notched_block": (1.75, 1e-12),
    "bent_tube": (np.pi**2 * 0.16, 0.02),
    "dumbbell_3d": (8 * np.pi / 3 + 0.44, 0.02),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_shapes(name):
    domain, (volume, tolerance) = ff.read_domain(MESHES / f"{name}.geo"), EXAMPLES[name]
    assert domain.is_ball and domain.volume == pytest.approx(volume, rel=tolerance)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "off"])
def test_surfaces(tmp_path, kind):
    file = tmp_path / f"BRICK.{kind[:3].upper()}"
    BRICK.export(file, file_type=kind)
    if kind == "stl":
        file.write_bytes(b"solid brick" + file.read_bytes()[11:])
    assert ff.read_domain(file).volume == pytest.approx(6)


def test_an_obj_with_seams_groups_and_concave_faces(tmp_path):
    """An L-shaped prism. Its ends are single faces, which a fan from the first corner would not cover."""
    ring = [(2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 0)]
    lines = ["mtllib missing.mtl", *(f"v {x} {y} {z}" for z in (0, 1) for x, y in ring), "vt 0 0", "vt 1 1"]
    lines += ["usemtl a", "f 6/1 5/1 4/1 3/1 2/1 1/1", "f 7/1 8/1 9/1 10/1 11/1 12/1", "g sides", "usemtl b"]
    lines += [f"f {k + 1}/2 {(k + 1) % 6 + 1}/2 {(k + 1) % 6 + 7}/2 {k + 7}/2" for k in range(6)]
    (tmp_path / "ell.obj").write_text("\n".join(lines))
    domain = ff.read_domain(tmp_path / "ell.obj")
    assert domain.volume == pytest.approx(3) and domain.inner_simplices.volume == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *(
            ("a.msh", {"file_format": kind, "binary": binary})
            for kind in ("gmsh22", "gmsh")
            for binary in (True, False)
        ),
        *((name, {}) for name in ("a.vtu", "a.vtk", "a.mesh", "a.inp")),
        ("a.msh", {"file_format": "ansys", "binary": False}),
    ],
)
def test_a_planar_mesh_is_kept(tmp_path, capfd, name, options):
    points = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0.0]])
    meshio.write_points_cells(tmp_path / name, points, [("triangle", [[0, 1, 2], [0, 3, 2]])], **options)
    capfd.readouterr()
    domain = ff.read_domain(tmp_path / name)
    assert (domain.dim, domain.volume, len(domain.inner_mesh().cells)) == (2, pytest.approx(2), 2)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.ugrid", "a.b8.ugrid", "a.lb8.ugrid"])
def test_a_ugrid_file_from_meshio_keeps_its_digits(tmp_path, name):
    meshio.write_points_cells(tmp_path / name, 1e5 + np.r_[np.zeros((1, 3)), np.eye(3) / 3], [("tetra", [range(4)])])
    assert ff.read_domain(tmp_path / name).volume == pytest.approx(1 / 162, rel=1e-9)


def test_the_nodes_of_a_gmsh_mesh_are_read_as_points(tmp_path):
    points = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0.0]])
    meshio.write_points_cells(tmp_path / "a.msh", points, [("triangle", [[0, 1, 2]])], file_format="gmsh22")
    np.testing.assert_array_equal(ff.read_points(tmp_path / "a.msh", 2), points[:, :2])


MODELS = """
import gmsh
gmsh.initialize()
cad = gmsh.model.occ
cad.addCylinder(0, 0, 0, 0, 0, 1, 1), cad.addBox(0, -2, 0, 2, 4, 1), cad.synchronize()
gmsh.write("overlapping.step")
cad.fuse([(3, 1)], [(3, 2)]), cad.synchronize()
gmsh.write("loose.iges")
gmsh.option.setNumber("Mesh.MeshSizeFromCurvature", 40), gmsh.model.mesh.generate(2)
gmsh.write("skin.msh")
"""


def test_one_solid_in_each_of_gmshs_forms(tmp_path):
    subprocess.run([sys.executable, "-c", MODELS], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "script.geo").write_text('SetFactory("OpenCASCADE"); v() = ShapeFromFile("overlapping.step");')
    for name in "overlapping.step", "loose.iges", "skin.msh", "script.geo":
        assert ff.read_domain(tmp_path / name).volume == pytest.approx(8 + np.pi / 2, rel=2e-3)


@pytest.mark.parametrize("suffix", [".stl", ".obj", ".ply", ".off", ".msh", ".vtu", ".vtk", ".step", ".geo"])
def test_a_damaged_file_is_refused_in_silence(tmp_path, capfd, suffix):
    (tmp_path / f"bad{suffix}").write_text("not what it says;\n")
    with pytest.raises(ff.FemFlowError, match=f"bad{suffix}"):
        ff.read_domain(tmp_path / f"bad{suffix}")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "script",
    [
        "{call}",
        "If (1) NonBlocking{call} EndIf",
        's = "//"; {call}',
        "If (0) s = ' EndIf SystemCall \"touch {mark}\"; //';",
        'Include "inner.geo";',
        'Merge "inner.msh";',
        'name = "inner.geo"; Include name;',
        'Include StrCat("inner", ".geo");',
        'Field[1] = ExternalProcess; Field[1].CommandLine = "touch {mark}"; Background Field = 1;',
        'Include "outer.geo";',
    ],
)
def test_a_script_that_could_call_the_shell_is_refused(tmp_path, script):
    mark = tmp_path / "ran"
    call = f'SystemCall "touch {mark}";\n'
    for name in "inner.geo", "inner.msh":
        (tmp_path / name).write_text(call)
    (tmp_path / "outer.geo").write_text(SQUARE + script.format(call=call, mark=mark))
    with pytest.raises(FileError, match=r"run programs|plain file name|includes itself"):
        ff.read_domain(tmp_path / "outer.geo")
    assert not mark.exists()


def test_a_script_writes_nothing_and_no_other_runs_beside_it(tmp_path):
    thesis = tmp_path / "thesis.msh"
    thesis.write_text("precious")
    (tmp_path / "square.geo").write_text(SQUARE)
    for name in "square.geo.opt", "main.geo.opt":
        (tmp_path / name).write_text(f'Printf("lost") > "{thesis}";\n')
    statements = f'Mesh 2; Save "{thesis}"; If (1) Printf("lost") > "{thesis}"; EndIf Exit;'
    (tmp_path / "main.geo").write_text(f'// no SystemCall here\nInclude "square.geo";\n{statements}')
    assert ff.read_domain(tmp_path / "main.geo").volume == pytest.approx(4)
    assert thesis.read_text() == "precious"


def test_physical_groups_choose_the_shape(tmp_path):
    (tmp_path / "a.geo").write_text(SQUARE + 'Rectangle(2) = {3, 0, 0, 1, 1}; Physical Surface("System") = {2};')
    assert ff.read_domain(tmp_path / "a.geo").volume == pytest.approx(1)


def test_a_syntax_error_is_reported_with_its_line(tmp_path):
    (tmp_path / "a.geo").write_text(SQUARE + "/* two\nlines */ Disk(2) = {0, 0, 0, radius};\n")
    with pytest.raises(FileError, match=r"a.geo.*line 4"):
        ff.read_domain(tmp_path / "a.geo")
    assert ff.read_domain(MESHES / "ell.geo").volume == pytest.approx(3)


def test_one_script_leaves_nothing_for_the_next(tmp_path):
    (tmp_path / "a.geo").write_text(SQUARE + "side = 5; Macro Twice\nReturn\n")
    (tmp_path / "b.geo").write_text(f"If (!Exists(side)) side = 1; EndIf {SQUARE.replace('2, 2', 'side, 1')}")
    assert [ff.read_domain(tmp_path / name).volume for name in ("a.geo", "a.geo", "b.geo")] == pytest.approx([4, 4, 1])


def test_cells_that_meshio_would_drop_are_not_lost_in_silence(tmp_path, capfd):
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0], [2, 0, 0.0]])
    cells = [("triangle", [[1, 4, 3]]), ("quad", [[0, 1, 2, 3]])]
    meshio.write_points_cells(file := tmp_path / "a.vtu", points, cells, binary=False)
    file.write_text(file.read_text().replace("\n9\n", "\n6\n"))  # the quadrilateral becomes a triangle strip
    capfd.readouterr()
    with pytest.raises(FileError, match="cells of a kind"):
        ff.read_domain(file)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", ["glb", "gltf", "3mf"])
def test_a_scene_puts_each_body_in_its_place(tmp_path, kind):
    scene = trimesh.Scene(BRICK)
    scene.add_geometry(BRICK.copy(), transform=trimesh.transformations.scale_and_translate(2, [9, 0, 0]))
    exported = scene.export(file_type=kind)
    for name, data in (exported if kind == "gltf" else {f"model.{kind}": exported}).items():
        (tmp_path / name).write_bytes(data)
    assert [part.volume for part in ff.read_domain(tmp_path / f"model.{kind}").parts] == pytest.approx([48, 6])


HOUSE = [(x, y, z) for z in (0, 2) for x, y in [(0, 0), (2, 0), (2, 1), (1, 2), (0, 1)]]
WALLS = [[4, 3, 2, 1, 0], [5, 6, 7, 8, 9], *([k, k + 1, k + 6, k + 5] for k in range(4)), [4, 0, 5], [4, 5, 9]]


def test_an_obj_with_relative_indices_tabs_and_a_latin_comment(tmp_path):
    lines = ["# Häuser"]
    for shift in 0, 5:
        lines += [f"v\t{x + shift}\t{y}\t{z}" for x, y, z in HOUSE]
        lines += ["f\t" + "\t".join(f"{k - 10}//1" for k in wall) for wall in WALLS]
    (tmp_path / "a.obj").write_text("\n".join(lines), "cp1252")
    assert [part.volume for part in ff.read_domain(tmp_path / "a.obj").parts] == pytest.approx([6, 6])


@pytest.mark.parametrize("kind", ["off", "ply", "binary.ply"])
def test_faces_of_mixed_sizes(tmp_path, kind):
    rows = [" ".join(map(str, row)) for row in (*HOUSE, *([len(wall), *wall] for wall in WALLS))]
    body = "\n".join([*rows, ""]).encode()
    layout = "binary_little_endian" if "binary" in kind else "ascii"
    header = f"ply\nformat {layout} 1.0 \ncomment Häuser\nelement vertex 10\n" + "".join(
        f"property float {axis}\n" for axis in "xyz"
    )
    header += "element face 8\nproperty list uchar uchar vertex_indices\nend_header\n"
    if "binary" in kind:
        body = np.array(HOUSE, "<f4").tobytes() + b"".join(bytes([len(wall), *wall]) for wall in WALLS)
    (tmp_path / f"a.{kind}").write_bytes(("OFF\n10 8 0\n" if kind == "off" else header).encode() + body)
    assert ff.read_domain(tmp_path / f"a.{kind}").volume == pytest.approx(6)


def test_an_stl_with_trailing_bytes(tmp_path):
    (tmp_path / "a.stl").write_bytes(BRICK.export(file_type="stl") + b"\r\n\x1a")
    assert ff.read_domain(tmp_path / "a.stl").volume == pytest.approx(6)


def test_a_flat_surface_with_y_up_is_a_plane_shape():
    domain = ff.Domain(([(0, 7, 0), (3, 7, 0), (0, 7, 2)], [[0, 1, 2]]))
    assert domain.bounds.tolist() == [[0, 0], [3, 2]]


TETRAHEDRA = meshio.Mesh(np.r_[np.zeros((1, 3)), np.eye(3), [[0, 0, -2]]], [("tetra", [[0, 1, 2, 3], [0, 2, 1, 4]])])


@pytest.mark.parametrize("suffix", sorted(set(MESHIO_FORMATS) - {".xmf", ".e", ".ex2", ".fem", ".nas", ".tec", ".ele"}))
def test_each_of_meshios_formats_that_is_offered(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    TETRAHEDRA.write(f"a{suffix}")
    assert ff.read_domain(f"a{suffix}").volume == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "words"),
    [
        (".vtu", "</Piece>", "</Piece><Piece/>", "several pieces"),
        (".inp", "*ELEMENT", "*Node\n9, 5, 5, 5\n*ELEMENT", "several parts"),
        (".inp", "*ELEMENT", "*Instance, name=A, part=A\n5., 0., 0.\n*End Instance\n*ELEMENT", "moved"),
        (".dat", "ZONE ", "ZONE N=1\nZONE ", "several zones"),
        (".bdf", "ENDDATA", "CORD2C,1\nENDDATA", "coordinate systems"),
        (".xdmf", "a.h5:", "../a.h5:", "another folder"),
    ],
)
def test_what_meshio_would_drop_or_follow_is_refused(tmp_path, monkeypatch, suffix, old, new, words):
    monkeypatch.chdir(tmp_path)
    TETRAHEDRA.write(file := Path(f"a{suffix}"))
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(FileError, match=words):
        ff.read_domain(file)


def test_a_vtu_with_appended_data_as_paraview_saves_it(tmp_path):
    arrays = {
        "Float64": TETRAHEDRA.points.ravel(),
        "Int64": TETRAHEDRA.cells[0].data,
        "Int32": [4, 8],
        "UInt8": [10, 10],
    }
    tags, data = [], b""
    for name, (kind, values) in zip(["Points", "connectivity", "offsets", "types"], arrays.items(), strict=True):
        width = 'NumberOfComponents="3"' * (name == "Points")
        tags.append(f'<DataArray Name="{name}" type="{kind}" {width} format="appended" offset="{len(data)}"/>')
        data += len(raw := np.array(values, kind.lower()).tobytes()).to_bytes(4, "little") + raw
    (tmp_path / "a.vtu").write_bytes(
        '<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian"><UnstructuredGrid>'
        f'<Piece NumberOfPoints="5" NumberOfCells="2"><Points>{tags[0]}</Points><Cells>{"".join(tags[1:])}</Cells>'
        '</Piece></UnstructuredGrid><AppendedData encoding="raw">_'.encode()
        + data
        + b"\n</AppendedData></VTKFile>"
    )
    assert ff.read_domain(tmp_path / "a.vtu").volume == pytest.approx(0.5)
