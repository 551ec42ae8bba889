import io
import json
import re
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import shapely
from command_line import BOW_TIE, ELL, ROOT, contents, fem_flow, read_csv, write_features, write_wkt
from PIL import Image

import fem_flow as ff
from fem_flow.cli.commands import sample as sample_command
from fem_flow.cli.main import commands
from fem_flow.core.arguments import METHODS


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    shape = write_wkt(folder / "ell.wkt", ELL)
    for method in ("elastic", "potential"):
        outputs = "-o", folder / f"{method}.npz", "--mesh", folder / f"{method}.vtu"
        printed = fem_flow("map", shape, "--method", method, "--cells", 200, *outputs).stdout
        (folder / f"{method}.txt").write_text(printed)
    return folder


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wkt(tmp_path / "ell.wkt", ELL)
    write_wkt(tmp_path / "bow.wkt", BOW_TIE)
    write_features(tmp_path / "two.geojson", {"Strip": shapely.box(0, 0, 10, 80), "Isle": shapely.box(20, 0, 21, 1)})
    (tmp_path / "ring.csv").write_text("x,y\n0,0\n1,0\n0,1\n")


def test_run_reports_and_writes(tmp_path):
    result = fem_flow("run", "two.geojson", "--select", "Isle", "-o", "a/b", "-n", "1e2", "--cells", 100, "--seed", 1)
    for word in ("cells", "time steps", "overlaps", "det J", "stretch", "acceptance", "ESS", "R-hat", "bound"):
        assert word in result.stdout
    assert "Meshing" in result.stderr
    names = {"flow", "flow.pvd", "map.npz", "samples.csv", "samples.vtu", "report.json", "overview.png", "mixing.png"}
    assert {file.name for file in tmp_path.glob("a/b/[!.]*")} == names | {"view.py", "tracers.pvd"}
    assert np.floor(read_csv("a/b/samples.csv")).tolist() == [[20, 0]] * 100


def test_map_writes_its_stretch_and_reports_its_constant(saved):
    g, mesh = ff.load_map(saved / "elastic.npz"), meshio.read(saved / "elastic.vtu")
    assert (mesh.cell_data["stretch"][0] == g.stretch).all()
    assert mesh.points[:, :2].max(axis=0) == pytest.approx([2, 2])
    assert re.search(rf"stretch, proved bound +{g.lipschitz:.3g}\n", (saved / "elastic.txt").read_text())
    assert meshio.read(saved / "potential.vtu").cell_data["stretch"][0].min() >= 1 - 1e-9


def test_map_takes_one_part_and_a_box():
    fem_flow("map", "two.geojson", "--planar", "--part", 1, "--reference", "box", "-o", "m", "--picture", "m.svg")
    g = ff.load_map("m")
    assert isinstance(g.reference, ff.Box)
    assert g.domain.bounds.ravel() == pytest.approx([20, 0, 21, 1])
    assert ElementTree.parse("m.svg").getroot().tag.endswith("svg")
    assert (np.floor(read_csv(io.StringIO(fem_flow("sample", "m", "-n", 9).stdout))) == [20, 0]).all()


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".vtu", ".geojson"])
def test_apply_goes_there_and_back(saved, suffix):
    g = ff.load_map(file := saved / "elastic.npz")
    np.save("x.npy", points := ff.sample(g.reference, 100, rng=0))
    fem_flow("apply", file, "x.npy", "-o", f"y{suffix}")
    assert (ff.read_points(f"y{suffix}", 2) == g(points)).all()
    back = read_csv(io.StringIO(fem_flow("apply", file, f"y{suffix}", "--inverse").stdout))
    assert back == pytest.approx(points, abs=1e-12)


def test_apply_stops_part_way(saved):
    g = ff.load_map(file := saved / "potential.npz")
    np.save("x.npy", points := ff.sample(g.reference, 100, rng=0))
    fem_flow("apply", file, "x.npy", "--time", 0.3, "-o", "y.npy", "--picture", "y.png")
    assert (np.load("y.npy") == g(points, 0.3)).all()
    assert "potential flow" in fem_flow("apply", saved / "elastic.npz", "x.npy", "--time", 0.3, status=2).stderr


def test_apply_counts_outside_points_over_the_whole_file(saved, tmp_path):
    points = np.zeros((400_000, 2))
    points[[200_000, 200_001, 399_999]] = 9
    np.save("x.npy", points)
    message = fem_flow("apply", saved / "elastic.npz", "x.npy", "-o", "y.npy", status=1).stderr
    assert "3 of 400,000 points" in message
    assert "point 200,000" in message
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.parametrize("method", METHODS)
def test_sample_gives_the_points_of_the_library(method):
    assert sample_command.METHODS == METHODS
    fem_flow("sample", "ell.wkt", "-n", 100, "--method", method, "--seed", 5, "-o", "p.csv")
    assert (read_csv("p.csv") == ff.sample(ff.Domain(ELL), 100, method, rng=5)).all()


@pytest.mark.parametrize(("options", "share"), [([], 0.349), (["--planar"], 0.5)])
def test_lon_lat_is_sampled_by_ground_area(tmp_path, options, share):
    fem_flow("sample", "two.geojson", "--select", "strip", *options, "-n", 10_000, "--seed", 0, "-o", "p.geojson")
    features = json.loads((tmp_path / "p.geojson").read_text())["features"]
    assert np.mean([each["geometry"]["coordinates"][1] > 40 for each in features]) == pytest.approx(share, abs=0.015)


def test_an_image_is_stippled_where_it_is_dark():
    Image.fromarray(np.repeat([[0] * 20 + [255] * 20], 20, axis=0).astype(np.uint8)).save("half.PNG")
    fem_flow("sample", "half.PNG", "-n", 200, "-o", "dots.svg", "--seed", 0)
    across = [float(dot.get("cx")) for dot in ElementTree.parse("dots.svg").iter() if dot.get("cx")]
    assert len(across) == 200
    assert 450 < max(across) <= 500
    fem_flow("sample", "ell.wkt", "-n", 200, "--density", "half.PNG", "-o", "p.npy", "--spectrum", "s.png")
    assert 0.9 < np.load("p.npy")[:, 0].max() <= 1


def test_blue_noise_holds_given_points():
    fem_flow("sample", "ell.wkt", "-n", 50, "--method", "blue-noise", "--fixed", "ring.csv", "-o", "p.npy")
    assert np.load("p.npy")[:3].tolist() == [[0, 0], [1, 0], [0, 1]]


def test_walk_gives_the_draws_of_the_library():
    options = "-n", 50, "--chains", 3, "--thin", 2, "--seed", 4
    fem_flow(
        "walk", "ell.wkt", *options, "--radius", 0.5, "-o", "w.npy", "--picture", "w.png", "--trace", "t.png", status=3
    )
    assert (np.load("w.npy") == ff.ball_walk(ff.Domain(ELL), 50, 3, 0.5, 2, rng=4).draws).all()
    result = fem_flow("walk", "ell.wkt", *options, "--method", "hit-and-run", status=3)
    table = read_csv(io.StringIO(result.stdout), 3)
    assert (table[:, :2] == ff.hit_and_run(ff.Domain(ELL), 50, 3, thin=2, rng=4).draws.reshape(-1, 2)).all()
    assert table[:, 2].tolist() == np.repeat([0, 1, 2], 50).tolist()
    assert "Not mixed" in result.stderr


def test_walk_goes_on_until_it_has_mixed():
    assert "The walk has mixed" in fem_flow("walk", "ell.wkt", "--radius", 0.05, "--seed", 0, "-o", "w.vtu").stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("run absent.wkt -o out", 1, "Cannot read absent.wkt"),
        ("run bow.wkt -o out", 1, "(0.5, 0.5)"),
        ("run ell.wkt -o ring.csv", 1, "Cannot write ring.csv"),
        ("run ell.wkt -o out -n 1e9", 1, "past the limit"),
        ("map two.geojson -o m.npz", 1, "--part 0"),
        ("map two.geojson -o m.npz --part 2", 1, "no part 2"),
        ("map ell.wkt -o ring.csv", 1, "not a saved map"),
        ("map ell.wkt -o ell.wkt", 1, "not a saved map"),
        ("map ell.wkt -o m.npz --mesh m.stl", 2, ".vtu"),
        ("map ell.wkt -o m.npz --method potential --reference box", 2, "starts from a ball"),
        ("map ell.wkt -o m.npz --workers 2", 2, "needs --each"),
        ("apply ell.wkt ring.csv", 1, "not a saved map"),
        ("sample two.geojson -n 5 --select Isel", 1, "Did you mean 'Isle'"),
        ("sample ring.csv -n 5 -o ./ring.csv", 1, "is an input"),
        ("sample ell.wkt -n 5 --method blue-noise --fixed ring.csv -o ring.csv", 1, "is an input"),
        ("sample ell.wkt -n 5 -o ring.csv --picture p.bmp", 1, "p.bmp"),
        ("sample ell.wkt -n 5 -o ring.csv --spectrum s.bmp", 1, " s.bmp"),
        ("sample ell.wkt -n 5 -o p.png --picture p.png", 1, "same file"),
        ("sample ell.wkt -n 5 -o p.xlsx", 1, ".csv, .npy"),
        ("sample ell.wkt -n 5 -o absent/p.csv", 1, "Cannot write absent/p.csv"),
        ("sample ell.wkt -n 1e12", 2, "not in the range"),
        ("sample ell.wkt -n 1.5", 2, "not a valid"),
        ("sample ell.wkt -n 5 --each --picture p.png", 2, "does not go with --each"),
        ("walk ring.csv -o ring.csv", 1, "is an input"),
        ("walk ell.wkt --radius nan", 1, "radius"),
        ("walk ell.wkt --method hit-and-run --radius 1", 2, "for the ball walk"),
    ],
)
def test_an_error_names_its_cause_and_changes_nothing(tmp_path, line, status, message):
    before = contents(tmp_path)
    result = fem_flow(*line.split(), status=status)
    assert message in result.stderr
    assert not result.stdout
    assert contents(tmp_path) == before


def test_an_unforeseen_error_has_no_traceback_unless_asked(monkeypatch):
    monkeypatch.setattr("fem_flow.cli.inputs.read_domain", lambda *_, **__: 1 / 0)
    assert "--debug" in fem_flow("walk", "ell.wkt", status=1).stderr
    with pytest.raises(ZeroDivisionError):
        fem_flow("--debug", "walk", "ell.wkt")


def test_the_manual_has_every_option():
    manual = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    options = {max(option.opts, key=len) for command in commands.commands.values() for option in command.params}
    assert {option for option in options if option.startswith("-") and option not in manual} == set()
