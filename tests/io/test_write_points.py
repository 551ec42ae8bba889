import csv
import json

import meshio
import numpy as np
import pytest
from command_line import read_csv
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fem_flow.core.errors import InputError
from fem_flow.io.write.blocks import ROWS, Axes
from fem_flow.io.write.points import csv_row, write_blocks, write_points

NAME = '=HYPERLINK("x"), <b>&\n%s Åland'


def features(file):
    return json.loads(file.read_text())["features"]


READERS = {
    ".csv": read_csv,
    ".npy": lambda file: np.load(file)[:, :2],
    ".vtu": lambda file: meshio.read(file).points[:, :2],
    ".geojson": lambda file: np.array([feature["geometry"]["coordinates"] for feature in features(file)]),
}
finite = st.floats(allow_nan=False, allow_infinity=False)


@pytest.mark.parametrize("suffix", READERS)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(points=arrays(np.float64, st.tuples(st.integers(1, 9), st.just(2)), elements=finite))
def test_every_bit_comes_back(tmp_path_factory, suffix, points):
    file = tmp_path_factory.getbasetemp() / f"bits{suffix}"
    write_points(file, points)
    assert READERS[suffix](file).tobytes() == points.tobytes()


@pytest.mark.parametrize("suffix", READERS)
def test_blocks_keep_their_order_and_tags(tmp_path, suffix):
    points, file = np.random.default_rng(0).normal(size=(2, ROWS + 7)).T, tmp_path / f"points{suffix}"
    blocks = [(points[:5], {"feature": 3, "name": NAME}), (points[5:], {"feature": 8, "name": "plain"})]
    write_blocks(file, blocks, Axes(["x", "y"]))
    numbers = [3] * 5 + [8] * (ROWS + 2)
    if suffix == ".csv":
        with file.open(encoding="utf-8", newline="") as stream:
            header, *rows = csv.reader(stream)
        assert header == ["x", "y", "feature", "name"]
        assert [list(map(float, row[:3])) for row in rows] == np.column_stack([points, numbers]).tolist()
        assert [row[3] for row in rows[4:6]] == ["'" + NAME, "plain"]
        return
    assert (READERS[suffix](file) == points).all()
    if suffix == ".npy":
        assert np.load(file)[:, 2].tolist() == numbers
    elif suffix == ".vtu":
        mesh = meshio.read(file)
        assert mesh.point_data["feature"].tolist() == numbers
        assert mesh.cells_dict["vertex"].ravel().tolist() == list(range(len(points)))
    else:
        assert [feature["properties"] for feature in features(file)[4:6]] == [tags for _, tags in blocks]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1"])
def test_text_never_becomes_a_formula(text):
    assert csv_row([text, -1.5]) == f'"\'{text}",-1.5\n'.encode()


@pytest.mark.parametrize(
    ("name", "points", "message"),
    [
        ("a.xlsx", [[0, 0]], "none of these"),
        ("a.geojson", [[0, 0, 0]], "in 3D"),
        ("a.vtu", [[0, 0, 0, 0]], "in 4D"),
        ("a.csv", [[0, np.nan]], "finite"),
    ],
)
def test_refusals_leave_no_file(tmp_path, name, points, message):
    with pytest.raises(InputError, match=message):
        write_points(tmp_path / name, points)
    assert not any(tmp_path.iterdir())
