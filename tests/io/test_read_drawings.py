"""SVG, DXF and masks."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fem_flow as ff


def svg(tmp_path, body, size='viewBox="0 0 100 50"'):
    (tmp_path / "a.svg").write_text(f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>')
    return ff.read_domain(tmp_path / "a.svg")


FRAME = "M0 0h10v10h-10z M2 2h5v5h-5z"
DRAWINGS = {
    "even-odd": (f'<path fill-rule="evenodd" d="{FRAME}"/>', 75),
    "non-zero": (f'<path d="{FRAME}"/>', 100),
    "non-zero, against": ('<path d="M0 0h10v10h-10z M2 2v5h5v-5z"/>', 75),
    "arcs": ('<g transform="rotate(30) scale(2 1)"><circle r="10" fill="navy"/></g>', 200 * np.pi),
    "a parabola": ('<path d="M0 0Q5 20 10 0"/>', 200 / 3),
    "paper": (
        '<rect width="100%" height="100%" fill="#fff"/><path d="M0 0h9v9h-9"/><path d="M1 1h2v2h-2" fill="white"/>',
        77,
    ),
    "outlines": (f'<path style="fill:none;stroke:red" d="{FRAME}"/>', 75),
    "used twice": ('<defs><rect id="r" width="2" height="3"/></defs><use href="#r"/><use href="#r" x="5"/>', 12),
    "hidden": ('<rect width="2" height="3"/><g display="none"><rect width="9" height="9"/></g>', 6),
    "a style sheet": (
        '<style>.a{fill:none}</style><rect width="2" height="3"/><rect class="a" width="9" height="9"/>',
        6,
    ),
    "a marker": ('<marker id="m"><rect width="9" height="9"/></marker><rect width="2" height="3"/>', 6),
    "a symbol": ('<symbol id="m"><rect width="9" height="9"/></symbol><rect width="2" height="3"/>', 6),
    "a gradient": ('<linearGradient id="g"/><rect width="2" height="3" fill="url(#g)"/>', 6),
}


@pytest.mark.parametrize(("body", "area"), DRAWINGS.values(), ids=DRAWINGS)
def test_an_svg_is_what_it_paints(tmp_path, body, area):
    assert svg(tmp_path, body).volume == pytest.approx(area, rel=3e-4)


def test_an_svg_is_upright_and_in_the_units_of_its_view_box(tmp_path):
    domain = svg(tmp_path, '<rect x="10" width="20" height="5"/>', 'width="200mm" height="100mm" viewBox="0 0 100 50"')
    np.testing.assert_allclose(domain.bounds, [[10, 45], [30, 50]], atol=1e-9)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('<rect width="2" height="3"/><text>A</text>', "text"),
        ('<rect width="2" height="3"/><text><tspan>A</tspan></text>', "text"),
        ('<clipPath id="c"><circle r="1"/></clipPath><g clip-path="url(#c)"><rect width="2" height="3"/></g>', "clip"),
        ('<path fill="none" stroke="red" d="M0 0h9v9h-9v-8 M2 2h5v5h-5z"/>', "open at"),
        ("", "no dark fill"),
    ],
)
def test_an_svg_that_would_lose_something_is_refused(tmp_path, body, words):
    with pytest.raises(ff.FemFlowError, match=words):
        svg(tmp_path, body)


def dxf(tmp_path, *entities):
    pairs = ["0 SECTION 2 ENTITIES", *entities, "0 ENDSEC 0 EOF"]
    (tmp_path / "a.dxf").write_text("\n".join(" ".join(pairs).split()) + "\n")
    return tmp_path / "a.dxf"


def line(x, y, u, v, layer="cut"):
    return f"0 LINE 8 {layer} 10 {x} 20 {y} 11 {u} 21 {v}"


SLOT = [line(0, -2, 10, -2), line(10, 2, 0, 2.000001), line(0, 2, 0, -2), "0 ARC 8 cut 10 10 20 0 40 2 50 270 51 90"]
BORE = "0 CIRCLE 8 bores 10 5 20 0 40 1"


def test_loose_lines_and_arcs_of_a_dxf_are_joined_and_nested(tmp_path):
    notes = line(-1, 0, 13, 0, "centre"), "0 TEXT 8 cut 100 AcDbText 10 1 20 1 40 1 1 slot"
    file = dxf(tmp_path, *SLOT, SLOT[0], BORE, *notes)
    domain = ff.read_domain(file)
    assert (domain.volume, domain.holes) == (pytest.approx(40 + np.pi, rel=1e-4), 1)
    assert domain.repairs == ("Lines that enclose nothing were left out: 1.",)
    assert ff.read_domain(file, "cut").volume == pytest.approx(40 + 2 * np.pi, rel=1e-4)


def test_the_bulges_of_a_polyline_are_arcs(tmp_path):
    file = dxf(tmp_path, "0 LWPOLYLINE 8 0 90 2 70 1 10 0 20 0 42 1 10 2 20 0 42 1")
    assert ff.read_domain(file).volume == pytest.approx(np.pi, rel=1e-4)


@pytest.mark.parametrize(
    ("entities", "words"),
    [
        ([*SLOT[:2], SLOT[3], BORE], "open at"),
        ([BORE, "0 REGION 8 0"], "REGION"),
        ([BORE, line(0, 0, 1, 1) + " 31 5"], "height"),
    ],
)
def test_a_dxf_that_would_lose_something_is_refused(tmp_path, entities, words):
    with pytest.raises(ff.FemFlowError, match=words):
        ff.read_domain(dxf(tmp_path, *entities))


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".jpg"])
def test_a_mask_is_its_dark_part_upright(tmp_path, suffix):
    image = Image.new("L", (160, 120), 230)
    ImageDraw.Draw(image).ellipse((10, 0, 129, 79), fill=40)
    ImageDraw.Draw(image).rectangle((60, 30, 79, 49), fill=230)
    image.save(file := tmp_path / f"a{suffix}")
    dark, domain = (np.asarray(image) == 40).sum(), ff.read_domain(file)
    assert (domain.volume, domain.holes, domain.unit) == (pytest.approx(dark, rel=3e-3), 1, "px")
    np.testing.assert_allclose(domain.bounds, [[10, 40], [130, 120]], atol=1)
    assert len(domain.given_boundary[0]) < 200
    assert ff.read_domain(file, invert=True).volume == pytest.approx(160 * 120 - dark, rel=3e-3)


def test_the_unexplored_part_of_an_occupancy_map_is_not_free(tmp_path):
    cells = np.full((100, 100), 205, np.uint8)
    cells[9:91, 9:50], cells[10:90, 10:70] = 0, 254
    Image.fromarray(cells).save(tmp_path / "map.pgm")
    assert ff.read_domain(tmp_path / "map.pgm", invert=True).volume == pytest.approx(80 * 60, rel=2e-3)
