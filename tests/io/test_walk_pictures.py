import numpy as np
import pytest
import shapely
import trimesh
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

import fem_flow as ff
from fem_flow.io.walk_pictures import write_mixing_picture, write_sample_picture, write_trace_picture


@pytest.mark.parametrize(
    "shape", [shapely.box(0, 0, 2, 1), trimesh.creation.box(), None], ids=["polygon", "solid", "five dimensions"]
)
def test_each_picture_shows_the_first_and_the_last_chain(shape, tmp_path):
    body = ff.Box([0] * 5, [1] * 5) if shape is None else ff.Domain(shape)
    chains = ff.ball_walk(body, 200, rng=0)
    for write in (write_sample_picture, write_trace_picture):
        write(tmp_path / "walk.png", chains, body)
        red, green, blue = np.asarray(Image.open(tmp_path / "walk.png").convert("RGB"), dtype=int).T
        assert (blue - red > 80).sum() > 50
        assert ((red - green > 80) & (abs(green - blue) < 10)).sum() > 50


@pytest.mark.parametrize("shape", [shapely.box(0, 0, 2, 1), trimesh.creation.box([2, 1, 0.9])], ids=["2D", "3D"])
def test_the_mixing_picture_colours_the_two_ends_of_a_box_apart(shape, tmp_path):
    write_mixing_picture(tmp_path / "mixing.png", ff.certify(ff.Domain(shape), 3))
    red, _, blue = np.asarray(Image.open(tmp_path / "mixing.png").convert("RGB"), dtype=int).T
    left, right = (quarter.mean() for quarter in np.array_split(red - blue, 4)[2:])
    assert left * right < -100


def test_chains_and_certificates_plot_on_given_axes_or_new_ones():
    domain = ff.Domain(shapely.box(0, 0, 2, 1))
    chains, certificate = ff.ball_walk(domain, 50, rng=0), ff.certify(domain, 1)
    axes = Figure().subplots()
    assert chains.plot(axes) is axes
    assert (np.array([line.get_xydata() for line in axes.lines]) == chains.draws).all()
    assert certificate.plot().lines[-1].get_ydata().tolist() == [certificate.gap_bound, certificate.gap_upper_bound]
    pyplot.close()


def test_an_unknown_format_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(ff.FemFlowError, match=r"walk\.xyz"):
        write_trace_picture(tmp_path / "walk.xyz", ff.ball_walk(ff.Box([0, 0], [1, 1]), 10, rng=0))
    assert not list(tmp_path.iterdir())
