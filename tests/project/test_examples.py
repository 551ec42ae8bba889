"""Each script in examples/ runs as it stands, draws its picture, and gets what it promises."""

import runpy

import geopandas
import matplotlib.pyplot as plt
import meshio
import numpy as np
import pytest
import shapely
from command_line import ROOT
from PIL import Image
from scipy.spatial.distance import pdist

SCRIPTS = sorted(ROOT.glob("examples/*.py"))


def check_own_motion(out, flows, bending, **_):
    for name, g in flows.items():
        assert len(meshio.read(out / name / "flow/0000.vtu").points) > 100
        assert g.domain.volume == pytest.approx(g.reference.volume)
        assert g.regularity.stretch > 1.5
    np.testing.assert_allclose(flows["bending"].domain.bounds[1], bending(1).max(axis=0), atol=1e-6)


def check_narrowing_neck(certificates, measured, **_):
    noise = 1.15  # about four standard errors of a measured rate
    assert measured == sorted(measured, reverse=True)
    for certificate, rate in zip(certificates, measured, strict=True):
        assert certificate.gap_bound / noise < rate < certificate.gap_upper_bound * noise


def check_cad_part(out, part, det_error, **_):
    assert part.genus > 0
    assert det_error < 1e-6
    assert (out / "flow/flow.pvd").exists()


def check_survey_sites(out, habitats, **_):
    sites = geopandas.read_file(out / "sites.gpkg")
    assert sites.crs == habitats.crs
    assert shapely.contains(habitats.set_index("habitat").geometry[sites.habitat].values, sites.geometry.values).all()
    ground = habitats.segmentize(0.001).to_crs("EPSG:3035").area.sum()  # an equal-area map of Europe
    assert sites.weight[~sites.spare].sum() == pytest.approx(ground, rel=1e-4)


def check_equal_area_zones(domain, areas, **_):
    np.testing.assert_allclose(areas, domain.volume / len(areas), rtol=1e-3)


def check_meshless_nodes(plate, nodes, spacing, **_):
    assert shapely.distance(plate, shapely.points(nodes)).max() < 1e-9
    assert pdist(nodes).min() > 0.7 * spacing


def check_stipple(out, ink, **_):
    drawn = 1 - np.asarray(Image.open(out / "picture.png").convert("L").resize((8, 8), Image.Resampling.BOX)) / 255
    np.testing.assert_allclose(drawn, Image.fromarray(ink).resize((8, 8), Image.Resampling.BOX), atol=0.1)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_the_example_does_its_job(script, tmp_path, monkeypatch):
    (tmp_path / "meshes").symlink_to(ROOT / "meshes")
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(script))
    plt.close("all")
    globals()[f"check_{script.stem}"](**names)
    assert np.asarray(Image.open(f"out/{script.stem}/picture.png").convert("L")).std() > 10
    assert f"(../examples/{script.name})" in (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
