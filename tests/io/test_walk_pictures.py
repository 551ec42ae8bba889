import numpy as np
import pytest
import shapely
import trimesh
from PIL import Image

import fem_flow as ff
from fem_flow.io.walk_pictures import write_sample_picture, write_trace_picture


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


def test_an_unknown_format_is_refused_and_leaves_nothing(tmp_path):
    with pytest.raises(ff.FemFlowError, match=r"walk\.xyz"):
        write_trace_picture(tmp_path / "walk.xyz", ff.ball_walk(ff.Box([0, 0], [1, 1]), 10, rng=0))
    assert not list(tmp_path.iterdir())
