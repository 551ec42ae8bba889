import json
import pickle
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import shapely
from command_line import ELL, read_csv
from motions import SQUARE, swirl
from PIL import Image
from scipy import stats

import fem_flow as ff
from fem_flow import pipeline
from fem_flow.core.errors import ConvergenceError, InputError
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.segment import PathSegment
from fem_flow.report import first_overlap

SHAPE = shapely.MultiPolygon([shapely.box(3, 0, 4, 1), ELL])


@pytest.fixture(scope="module")
def result():
    return ff.run(ff.Domain(SHAPE), samples=4000, cells=600, rng=0)


@pytest.fixture(scope="module")
def folder(result, tmp_path_factory):
    result.write(folder := tmp_path_factory.mktemp("run"))
    return folder


def frames(folder, name="flow"):
    entries = ElementTree.parse(folder / f"{name}.pvd").iter("DataSet")
    return {float(entry.get("timestep")): meshio.read(folder / entry.get("file")) for entry in entries}


def cells_of(frame, part):
    return frame.cells[0].data[frame.cell_data["part"][0] == part]


def test_samples_are_shared_by_area_and_uniform(result):
    squares, counts = np.unique(np.floor(result.samples), axis=0, return_counts=True)
    assert squares.tolist() == [[0, 0], [0, 1], [1, 0], [3, 0]]
    assert counts[-1] == 1000
    assert counts.sum() == 4000
    assert stats.chisquare(counts[:3] * result.parts[0].chains.ess_bound / 3000).pvalue > 1e-6
    assert "nearly rejection sampling" in str(result)


def test_the_report_holds_what_was_measured(result, folder):
    report = json.loads((folder / "report.json").read_text())
    assert report == result.report
    assert report["converged"]
    assert report["domain"]["volume"] == pytest.approx(4)
    for facts, g in zip(report["parts"], result.maps, strict=True):
        assert (facts["cells"], facts["time_steps"]) == (len(g.inner_mesh.cells), len(g.path.times) - 1)
        assert facts["det_error"] < 1e-9
        assert not facts["overlaps"]
        stretch = np.linalg.norm(g.jacobian(ff.sample(g.reference, 4000, rng=1)), 2, axis=(1, 2))
        assert facts["stretch_quantiles"]["0.9"] == pytest.approx(np.quantile(stretch, 0.9), rel=0.1)
        assert 1 < facts["least_lipschitz"] < facts["lipschitz_bound"] == facts["certificate"]["lipschitz"]["value"]
        assert facts["route"] == g.route
        assert f": {g.route}" in str(result)
        assert facts["walk"]["ess_bound"] >= 400
        assert facts["certificate"]["map_gap_bound"]["value"] <= facts["certificate"]["gap_bound"]["value"]
        assert facts["certificate"]["radius"]["value"] == facts["walk"]["radius"]
    # The unit square's diagonal over the disk's diameter.
    assert report["parts"][1]["least_lipschitz"] == pytest.approx(np.sqrt(np.pi / 2), rel=0.02)


def test_the_files_hold_the_results(result, folder):
    assert (read_csv(folder / "samples.csv") == result.samples).all()
    assert (meshio.read(folder / "samples.vtu").points[:, :2] == result.samples).all()
    for number, g in enumerate(result.maps):
        points = ff.sample(g.reference, 50, rng=0)
        assert (ff.load_map(folder / f"map_{number}.npz")(points) == g(points)).all()
    colours = np.asarray(Image.open(folder / "overview.png").convert("HSV"))[..., 1] > 100
    top, bottom = np.array_split(colours, 2)
    shares = [panel.mean() for row in (top, bottom) for panel in np.array_split(row, 3, axis=1)]
    assert shares[:5] == pytest.approx([shares[0]] * 5, rel=0.1)  # the dark tiles keep their area
    assert shares[0] > 0.1
    assert shares[5] == 0


def test_each_frame_shows_every_part_at_that_time(result, folder):
    shown, dots = frames(folder), frames(folder, "tracers")
    assert list(shown) == result.maps[0].path.times.tolist()
    for time, frame in shown.items():
        for part, g in enumerate(result.maps):
            mesh = Mesh.from_cells(frame.points[:, :2], cells_of(frame, part))
            assert mesh.volume == pytest.approx(g.domain.volume, rel=1e-12)
            tracers = cells_of(dots[time], part).ravel()
            np.testing.assert_allclose(dots[time].point_data["start"][tracers], dots[0].points[tracers], atol=1e-14)
            origins = g.inverse(dots[1].points[tracers, :2])
            assert np.median(abs(g(origins, time) - dots[time].points[tracers, :2])) < 1e-10


def test_the_fields_are_those_that_move_the_tracers(folder):
    shown = frames(folder, "tracers")
    start, end = list(shown)[len(shown) // 2 :][:2]
    before, after = shown[start], shown[end]
    tracers, velocity = cells_of(after, 0).ravel(), after.point_data["velocity"][:, :2]
    speed = np.linalg.norm(velocity[tracers], axis=1).mean()
    moves = (after.points - before.points)[tracers, :2] / (end - start)
    assert np.linalg.norm(moves - velocity[tracers], axis=1).mean() < 0.1 * speed
    after = frames(folder)[end]
    cells, velocity = cells_of(after, 0), after.point_data["velocity"][:, :2]
    edges = after.points[cells[:, 1:], :2] - after.points[cells[:, :1], :2]
    for name, turn in ("potential", np.eye(2)), ("stream_function", np.array([[0, -1], [1, 0]])):
        values = after.point_data[name]
        gradients = np.linalg.solve(edges, (values[cells[:, 1:]] - values[cells[:, :1]])[..., None])[..., 0]
        assert np.linalg.norm(gradients @ turn - velocity[cells].mean(axis=1), axis=1).mean() < 0.1 * speed


def test_a_shape_across_the_antimeridian_is_not_smeared(tmp_path):
    halves = shapely.MultiPolygon([shapely.box(176, 50, 180, 52), shapely.box(-180, 50, -177, 52)])
    ff.run(ff.Domain(halves, geographic=True), samples=100, cells=200, rng=0).write(tmp_path)
    assert (tmp_path / "samples.csv").read_text().startswith("lon,lat\n")
    for frame in frames(tmp_path).values():
        assert np.ptp(frame.points[frame.cells[0].data, 0], axis=1).max() < 3
        assert abs(frame.point_data["velocity"]).max() < 30  # degrees in unit time


def test_an_overlap_is_found_at_its_time():
    strip = ff.Domain(shapely.box(0, 1, 1, 1.05))
    mesh = strip.mesh(400)
    along, radius = mesh.points.T
    bent = [radius[:, None] * np.column_stack([np.sin(a * along), np.cos(a * along)]) for a in (1, 6, 6.6, 6, 1)]
    stage = PathSegment(mesh.topology, np.linspace(0, 1, 5), np.array(bent))
    assert first_overlap(ff.DomainPath((stage,), strip.inner_frame, strip, strip)) == 0.5


def test_a_short_walk_and_a_missing_elastic_map_are_reported(monkeypatch):
    def fail(*arguments):
        raise ConvergenceError("It failed.")

    monkeypatch.setattr(pipeline, "elastic_map", fail)
    result = ff.run(ff.Domain(ELL), samples=10, cells=100, radius=1e-5, rng=0)
    assert not result.report["converged"]
    assert "no grid that fits could bound the gap" in str(result)
    assert "the paper's bounds are missing. It failed." in str(result)
    assert len(result.samples) == 10


def test_a_seed_fixes_the_result_and_it_pickles(result, monkeypatch):
    monkeypatch.setenv("FEM_FLOW_THREADS", "1")
    again = pickle.loads(pickle.dumps(ff.run(ff.Domain(SHAPE), samples=4000, cells=600, rng=0)))
    assert (again.samples == result.samples).all()
    assert again.report == result.report


def test_many_islands_are_done_in_other_processes_and_the_small_ones_cheaply(monkeypatch):
    domain = ff.Domain(shapely.union_all([ELL, *(shapely.box(3 + k, 0, 3.1 + k, 0.1) for k in range(15))]))
    apart = ff.run(domain, samples=630, cells=300, rng=0)
    monkeypatch.setattr(pipeline, "MANY_PARTS", 100)
    together = ff.run(domain, samples=630, cells=300, rng=0)
    assert (apart.samples == together.samples).all()
    assert apart.converged
    assert [part.map.domain is own for part, own in zip(apart.parts, domain.parts, strict=True)] == [False] * 16
    for part in apart.parts[1:]:
        assert len(part.samples) == 2
        assert part.facts["cells"] < 100
        assert part.certificate.gap_bound == part.certificate.gap_upper_bound == pytest.approx(1 / (2 * np.pi))


@pytest.mark.parametrize("options", [{"samples": 0}, {"samples": 10**9}, {"cells": 2.5}, {"radius": -1}, {"rng": "a"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ff.run(ff.Domain(ELL), **options)


def two_tetrahedra():
    corners = [[0, 0, 0], [2, 0, 0], [0, 1, 0], [0, 0, 1], [2, 1, 1]]
    faces = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 4], [2, 3, 4], [3, 1, 4]]
    return ff.Domain((np.array(corners, float), np.array(faces)))


def test_a_solid_is_rounded_once_for_both_maps():
    starts = []
    with ff.listening(lambda stage, done, total: starts.append((stage, done))):
        facts = ff.run(two_tetrahedra(), samples=10, cells=200, rng=0).parts[0].facts
    assert starts.count(("Rounding the solid", 0)) == 1
    assert facts["least_lipschitz"] < facts["lipschitz_bound"] < 5


def test_a_large_solid_gets_no_elastic_map_and_the_report_says_so(monkeypatch):
    monkeypatch.setattr(pipeline, "MOST_ELASTIC_CELLS", 100)
    result = ff.run(two_tetrahedra(), samples=10, cells=200, rng=0)
    assert "lipschitz_bound" not in result.parts[0].facts
    assert "On over 100 cells it would take longer" in str(result)
    assert result.converged


def test_a_solid_goes_through_the_same_job(tmp_path):
    domain = two_tetrahedra()
    result = ff.run(domain, samples=500, cells=300, rng=0)
    result.write(tmp_path)
    assert result.report["parts"][0]["det_error"] < 1e-8
    assert domain.contains(read_csv(tmp_path / "samples.csv", 3)).all()
    for frame in frames(tmp_path).values():
        assert set(frame.point_data) == {"potential", "velocity", "start", "material"}
        assert Mesh.from_cells(frame.points, frame.cells_dict["tetra"]).volume == pytest.approx(1, rel=1e-12)
    colours = np.asarray(Image.open(tmp_path / "overview.png").convert("HSV"))[..., 1] > 100
    assert all(panel.mean() > 0.05 for panel in np.array_split(colours[: len(colours) // 2], 3, axis=1))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_frames_of_a_remeshed_strain_hold_its_closed_form(order, tmp_path):
    rates = np.array([1.2, -1.2])
    path = ff.DomainPath.from_boundary(lambda t: SQUARE * np.exp(t * rates), 8, 400)
    assert len(path.inner_segments) > 1
    ff.write_flow(tmp_path, g := ff.potential_map(path, order=order))
    for time, frame in frames(tmp_path).items():
        points, data = frame.points[:, :2], frame.point_data
        assert np.median(abs(data["start"][:, :2] - points * np.exp(-time * rates))) < (0.03 if order == 1 else 1e-3)
        assert np.median(frame.cell_data["stretch"][0]) == pytest.approx(
            np.exp(1.2 * time), rel=0.2 if order == 1 else 1e-3
        )
        np.testing.assert_allclose(frame.cell_data["velocity_gradient"][0], 1.2, rtol=0.01)
    ff.write_map_mesh(tmp_path / "map.vtu", g)
    ff.write_map_picture(tmp_path / "map.png", g)
    mesh = meshio.read(tmp_path / "map.vtu")
    assert np.median(abs(mesh.point_data["reference"][:, :2] * np.exp(rates) - mesh.points[:, :2])) < 0.03
    compile((tmp_path / "view.py").read_text(), "view.py", "exec")


def test_the_flow_of_an_analytic_field_is_written(tmp_path):
    ff.write_flow(tmp_path, ff.field_map(lambda t, p: p * [1, -1], ff.Ball([0, 0], 1)))
    last = frames(tmp_path)[1]
    np.testing.assert_allclose(last.points, last.point_data["start"] * np.exp([1, -1, 0]), atol=1e-7)
    np.testing.assert_allclose(last.cell_data["stretch"][0], np.e, rtol=1e-6)
    with pytest.raises(InputError, match="write_map_mesh"):
        ff.write_flow(tmp_path, ff.star_map(ff.Domain(SQUARE)))


def test_a_path_goes_through_the_same_job(tmp_path):
    path = ff.DomainPath.from_boundary(swirl, 8, 300)
    result = ff.run(path, samples=500, rng=0)
    result.write(tmp_path)
    assert result.converged
    assert path.domain.contains(result.samples).all()
    assert list(frames(tmp_path)) == path.times.tolist()
    assert result.maps[0].route == "order 2; given path"
    ff.write_animation(tmp_path / "flow.gif", result.maps[0])
    assert Image.open(tmp_path / "flow.gif").n_frames == 33


def test_the_slit_to_a_hole_is_a_part_of_the_series(tmp_path):
    ring = ff.Domain(shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2))
    ff.write_flow(tmp_path, ff.potential_map(ring, 200))
    cuts = frames(tmp_path, "cuts")[1]
    assert 2 <= np.linalg.norm(np.diff(cuts.points[cuts.cells[0].data], axis=1), axis=2).sum() < 2.6  # its two sides


@pytest.mark.parametrize(
    ("error", "kind", "note"),
    [(ConvergenceError, ff.SourceMap, "there is no Ω_t"), (ff.MeshingError, type(None), "There is no map")],
)
def test_a_part_with_no_path_loses_nothing_else(monkeypatch, tmp_path, error, kind, note):
    def from_target(domain, *arguments, find=ff.DomainPath.from_target, **options):
        if domain.volume < 2:
            raise error("It failed.")
        return find(domain, *arguments, **options)

    monkeypatch.setattr(ff.DomainPath, "from_target", from_target)
    result = ff.run(ff.Domain(SHAPE), samples=400, cells=200, rng=0)
    result.write(tmp_path)
    assert list(map(type, result.maps)) == [ff.PotentialMap, kind]
    assert note in str(result)
    assert result.converged
    assert (result.samples[:, 0] > 3).sum() == 100


def test_the_elastic_map_of_another_process_gives_the_same_report(result, monkeypatch):
    monkeypatch.setenv("FEM_FLOW_THREADS", "2")
    monkeypatch.setattr(pipeline, "MANY_FACETS", 0)
    monkeypatch.setattr(pipeline, "elastic_map", None)  # so that this process cannot have built it
    assert ff.run(ff.Domain(SHAPE), samples=4000, cells=600, rng=0).report == result.report
