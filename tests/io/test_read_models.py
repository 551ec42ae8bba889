"""CAD models, gmsh scripts and curved cells, against closed forms."""

import subprocess
import sys

import meshio
import numpy as np
import pytest
import skfem

import fem_flow as ff

CAD = 'SetFactory("OpenCASCADE");\n'
DISC = """Point(1) = {0, 0, 0}; Point(2) = {2, 0, 0}; Point(3) = {-1, Sqrt(3), 0}; Point(4) = {-1, -Sqrt(3), 0};
Circle(1) = {2, 1, 3}; Circle(2) = {3, 1, 4}; Circle(3) = {4, 1, 2}; Curve Loop(1) = {1:3}; Plane Surface(1) = {1};
"""
SQUARE = CAD + "Rectangle(1) = {0, 0, 0, 2, 2};\n"
MORE = "Rectangle(news) = {5, 0, 0, 1, 1};\n"
CUBE = """Macro Cube
p = newp; Point(p) = {at, at, at}; l[] = Extrude{side, 0, 0}{Point{p};}; s[] = Extrude{0, side, 0}{Curve{l[1]};};
Extrude{0, 0, side}{Surface{s[1]};}
Return
"""


def script(tmp_path, text, **options):
    (tmp_path / "a.geo").write_text(text)
    return ff.read_domain(tmp_path / "a.geo", **options)


CURVED = {
    "gmsh's own arcs": (DISC, 4 * np.pi),
    "gmsh's own solid": (DISC + "Extrude{0, 0, 0.5}{Surface{1};}", 2 * np.pi),
    "a far point": (CAD + "Disk(1) = {0, 0, 0, 1}; Point(50) = {0, 5000, 0};", np.pi),
    "scattered discs": (CAD + "Disk(1) = {0, 0, 0, 1}; Disk(2) = {3000, 0, 0, 1};", 2 * np.pi),
    "a thin ring": (
        CAD + "Disk(1) = {0, 0, 0, 1}; Disk(2) = {0, 0, 0, 0.998};"
        "BooleanDifference{Surface{1}; Delete;}{Surface{2}; Delete;}",
        0.003996 * np.pi,
    ),
    "a sieve": (
        CAD + "Rectangle(1) = {0, 0, 0, 36, 30};\nFor k In {0:119}\n"
        "Disk(k + 2) = {1.5 + 3 * (k % 12), 1.5 + 3 * Floor(k / 12), 0, 1};\nEndFor\n"
        "s[] = BooleanDifference{Surface{1}; Delete;}{Surface{2:121}; Delete;}; Extrude{0, 1, 2}{Surface{s[]};}",
        240 * (9 - np.pi),
    ),
    "a thin collar on a block": (
        CAD + "Cylinder(1) = {0, 0, 0, 0, 0, 9, 5}; Cylinder(2) = {0, 0, 8, 0, 0, 2, 4.999};"
        "Rotate{{0, 0, 1}, {0, 0, 0}, 0.3}{Volume{2};} BooleanDifference{Volume{1}; Delete;}{Volume{2}; Delete;}",
        (225 - 4.999**2) * np.pi,
    ),
    "a wire": (CAD + "Cylinder(1) = {0, 0, 0, 300, 400, 0, 0.5};", 125 * np.pi),
    "scattered pins": (CAD + "Cylinder(1) = {0, 0, 0, 0, 0, 1, 1}; Cylinder(2) = {2000, 0, 0, 0, 0, 1, 1};", 2 * np.pi),
    "a foil": (
        CAD + "Cylinder(1) = {0, 0, 0, 0, 0, 9, 5}; Cylinder(2) = {0, 0, 0, 0, 0, 9, 4.95};"
        "Rotate{{0, 0, 1}, {0, 0, 0}, 0.3}{Volume{2};} BooleanDifference{Volume{1}; Delete;}{Volume{2}; Delete;}",
        9 * 0.4975 * np.pi,
    ),
}


@pytest.mark.parametrize(("text", "volume"), CURVED.values(), ids=CURVED)
def test_a_curved_model_has_its_volume_and_reports_the_error(tmp_path, text, volume):
    domain = script(tmp_path, text)
    assert domain.volume == pytest.approx(volume, rel=1e-3)
    assert domain.volume_error == pytest.approx(domain.volume / volume - 1, abs=2e-5)
    assert [f"{100 * domain.volume_error:+.2g}%" in repair for repair in domain.repairs] == [True]


@pytest.mark.parametrize(
    ("text", "dim", "volume", "tolerance"),
    [(DISC, 2, 4 * np.pi, 1e-5), (CAD + "Sphere(1) = {0, 0, 0, 2};", 3, 32 * np.pi / 3, 1e-2)],
)
def test_a_tolerance_is_met_and_the_true_boundary_is_inside(tmp_path, text, dim, volume, tolerance):
    domain = script(tmp_path, text, tolerance=tolerance)
    assert tolerance / 10 < 1 - domain.volume / volume < tolerance
    rim = np.random.default_rng(0).normal(size=(5000, dim))
    rim *= 2 / np.linalg.norm(rim, axis=1, keepdims=True)
    assert domain.contains(rim).all() and not domain.contains(rim * (1 + 4 * tolerance)).any()


def test_points_of_the_true_boundary_can_be_fixed(tmp_path):
    angles = np.arange(20) * np.pi / 10 + 0.1
    rim = 2 * np.column_stack([np.cos(angles), np.sin(angles)])
    np.testing.assert_array_equal(ff.sample(script(tmp_path, DISC), 60, "blue-noise", fixed=rim, rng=0)[:20], rim)


def test_a_scripts_own_coarseness_is_obeyed_and_reported(tmp_path):
    domain = script(tmp_path, CAD + "Disk(1) = {0, 0, 0, 1}; Mesh.MeshSizeFromCurvature = 12; Mesh.MeshSizeMin = 0.53;")
    assert (domain.volume, domain.volume_error) == (pytest.approx(3), pytest.approx(3 / np.pi - 1, rel=0.01))


PROGRAMS = {
    "a loop": (CAD + 'Include "loop.geo";', 3),
    "a macro": (CAD + 'Include "macro.geo"; For k In {1:2}\nCall Tile;\nEndFor\n', 2),
    "exit": (SQUARE + "Exit;\n" + MORE, 4),
    "exit before a macro": (SQUARE + "If (1) Exit; EndIf\nMacro M\nReturn\n" + MORE, 4),
    "exit not reached": (SQUARE + "If (0) Exit; EndIf\n" + MORE, 5),
    "exit from a loop": (
        CAD + "For k In {1:5}\nIf (k == 3) Exit; EndIf\nRectangle(k) = {2 * k, 0, 0, 1, 1};\nEndFor\n",
        2,
    ),
    "exit in an included script": (SQUARE + 'Include "exit.geo";\n' + MORE, 4),
    "a file that exists": (CAD + 'If (FileExists("loop.geo")) Include "loop.geo"; EndIf\n', 3),
    "one that does not": (SQUARE + 'If (FileExists("none.geo")) Include "none.geo"; EndIf\n', 4),
    "overlapping groups": (
        SQUARE + "Rectangle(2) = {1, 1, 0, 2, 2}; Physical Surface(1) = {1, 2}; Physical Surface(2) = {2};",
        7,
    ),
    "overlapping solids": (
        CAD + "Box(1) = {0, 0, 0, 2, 2, 2}; Box(2) = {1, 1, 1, 2, 2, 2}; Physical Volume(1) = {1, 2};",
        15,
    ),
    "nested solids": (
        CAD + "Box(1) = {0, 0, 0, 4, 4, 4}; Box(2) = {1, 1, 1, 1, 1, 1}; Physical Volume(1) = {1, 2};",
        64,
    ),
    "nested in gmsh's own kernel": (CUBE + "at = 0; side = 4;\nCall Cube;\nat = 1; side = 1;\nCall Cube;\n", 64),
}


@pytest.mark.parametrize(("text", "volume"), PROGRAMS.values(), ids=PROGRAMS)
def test_a_script_gives_the_shape_that_gmsh_would(tmp_path, text, volume):
    (tmp_path / "loop.geo").write_text("For k In {1:3}\nRectangle(k) = {2 * k, 0, 0, 1, 1};\nEndFor\n")
    (tmp_path / "macro.geo").write_text("Macro Tile\nRectangle(k) = {2 * k, 0, 0, 1, 1};\nReturn\n")
    (tmp_path / "exit.geo").write_text("Exit;\n")
    domain = script(tmp_path, text)
    assert (domain.volume, domain.volume_error) == (pytest.approx(volume), 0)


def test_a_missing_include_is_named(tmp_path):
    with pytest.raises(ff.FileError, match=r"none.geo does not exist"):
        script(tmp_path, SQUARE + 'Include "none.geo";')


def test_one_files_unit_does_not_reach_the_next(tmp_path):
    write = "import gmsh; gmsh.initialize(); c = gmsh.model.occ; c.addBox(0, 0, 0, 10, 10, 10); c.synchronize()"
    subprocess.run(
        [sys.executable, "-c", f"{write}; gmsh.write('a.step')"], cwd=tmp_path, check=True, capture_output=True
    )
    assert script(tmp_path, CAD + 'Geometry.OCCTargetUnit = "CM"; Merge "a.step";').volume == pytest.approx(1)
    domain = ff.read_domain(tmp_path / "a.step")
    assert (domain.volume, domain.unit) == (pytest.approx(1000), "mm")


def test_a_curved_edge_is_a_parabola():
    points = [(0, 0), (2, 0), (0, 1), (1, -0.15), (1, 0.5), (0, 0.5)]
    domain = ff.Domain(meshio.Mesh(np.array(points, float), [("triangle6", [range(6)])]))
    assert (domain.volume, domain.volume_error) == pytest.approx((1, 1 / 1.2 - 1)) and "-17%" in domain.repairs[0]
    assert domain.contains([[1, -0.15], [1, -0.3]]).tolist() == [True, False]


@pytest.mark.parametrize("kind", [skfem.MeshTet2, skfem.MeshHex2])
def test_the_loss_of_curved_solid_cells_is_reported(kind):
    """The top of the unit cube is raised by x(1 − x)/10, which adds 1/60."""
    mesh = kind.from_mesh(skfem.MeshTet() if kind is skfem.MeshTet2 else skfem.MeshHex())
    x, y, z = mesh.doflocs
    domain = ff.Domain(kind(np.array([x, y, z * (1 + x * (1 - x) / 10)]), mesh.t))
    assert (domain.volume, domain.volume_error) == pytest.approx((1, -1 / 61))


def test_a_solids_repr_names_its_handles_and_cavities(tmp_path):
    cuts = "Box(2) = {1, 1, -1, 1, 1, 9}; Box(3) = {3, 3, 1, 1, 1, 1}; Box(4) = {3, 1, 1, 1, 1, 1};"
    text = CAD + "Box(1) = {0, 0, 0, 5, 5, 3};" + cuts + "BooleanDifference{Volume{1}; Delete;}{Volume{2:4}; Delete;}"
    assert "handles=1, cavities=2" in repr(script(tmp_path, text))
