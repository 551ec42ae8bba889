from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import fem_flow as ff
from fem_flow.core.errors import FileError, InputError, LimitError
from fem_flow.io import images
from fem_flow.io.images import image_box, read_image
from fem_flow.io.spectrum_picture import write_spectrum_picture
from fem_flow.io.write.stipple import write_stipple

GREY = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
INK = 1 - GREY / 255
KINDS = {
    "grey.png": Image.fromarray(GREY),
    "colour.png": Image.fromarray(GREY).convert("RGB"),
    "palette.gif": Image.fromarray(GREY).convert("P"),
    "print.tif": Image.fromarray(GREY).convert("CMYK"),
    "deep.png": Image.fromarray(GREY.astype(np.uint16) * 257),
    "deep.tif": Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")),
    "deep.pgm": Image.fromarray(GREY.astype(np.uint16) * 257),
    "float.tif": Image.fromarray((GREY / 255).astype(np.float32)),
    "black on clear.png": Image.fromarray(np.dstack([0 * GREY] * 3 + [255 - GREY])),
}


@pytest.mark.parametrize("name", KINDS)
def test_every_kind_of_image_gives_the_same_ink(name, tmp_path):
    KINDS[name].save(tmp_path / name)
    assert read_image(tmp_path / name) == pytest.approx(INK, abs=1e-6)


@pytest.mark.parametrize("name", ["grey.png", "deep.png"])
def test_a_level_marked_transparent_has_no_ink(name, tmp_path):
    KINDS[name].save(tmp_path / name, transparency=0)
    assert read_image(tmp_path / name) == pytest.approx(INK * (GREY > 0))


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "turned.png", exif=exif)
    assert read_image(tmp_path / "turned.png") == pytest.approx(INK)


@pytest.mark.parametrize("colour", [(255, 255, 255, 255), (0, 0, 0, 0)])
def test_a_blank_image_is_refused(colour, tmp_path):
    Image.new("RGBA", (4, 4), colour).save(tmp_path / "blank.png")
    with pytest.raises(InputError, match="blank"):
        read_image(tmp_path / "blank.png")


def test_bad_files_are_named(tmp_path, monkeypatch):
    Image.effect_noise((64, 64), 50).save(whole := tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes(whole.read_bytes()[:500])
    (tmp_path / "text.png").write_text("not a picture")
    for name in ("cut.png", "text.png", "missing.png"):
        with pytest.raises(FileError, match=name):
            read_image(tmp_path / name)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(LimitError, match="1,000 pixels"):
        read_image(whole)


def test_a_stipple_has_the_tones_of_its_image(tmp_path):
    ink, box = 0.6 * INK, image_box(INK)
    write_stipple(tmp_path / "dots.png", ff.sample(box, 4000, "blue-noise", ink, rng=0), box.bounds, ink.mean())
    with Image.open(tmp_path / "dots.png") as picture:
        tones = 1 - np.asarray(picture.resize((3, 2), Image.Resampling.BOX)) / 255
    assert tones == pytest.approx(ink, abs=0.02)


def test_svg_has_a_circle_for_each_point_with_y_upwards(tmp_path):
    write_stipple(tmp_path / "dots.svg", [[10, 21], [11.5, 20]], [[10, 20], [12, 21]], coverage=0.1)
    circles = ElementTree.parse(tmp_path / "dots.svg").findall("{http://www.w3.org/2000/svg}circle")
    assert [(float(circle.get("cx")), float(circle.get("cy"))) for circle in circles] == [(0, 0), (750, 500)]
    assert 2 * np.pi * float(circles[0].get("r")) ** 2 == pytest.approx(0.1 * 1000 * 500, rel=0.01)


def test_an_unknown_suffix_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="neither"):
        write_stipple(tmp_path / "dots.txt", [[0, 0]], [[0, 0], [1, 1]])
    assert not list(tmp_path.iterdir())


def test_the_spectrum_picture_shows_a_dark_disc_for_blue_noise_only(tmp_path):
    darkness = {}
    for method in ("uniform", "blue-noise"):
        write_spectrum_picture(tmp_path / "spectrum.png", ff.sample(ff.Torus(2), 500, method, rng=0))
        darkness[method] = np.mean(read_image(tmp_path / "spectrum.png") == 1)
    assert darkness["blue-noise"] > 2 * darkness["uniform"]
