from pathlib import Path

import numpy as np
import pytest

import fem_flow as ff
from fem_flow.core.errors import FileError
from fem_flow.maps.loading import KINDS
from fem_flow.maps.storage import FORMAT_VERSION

SAVED = Path(__file__).parents[1] / "saved_maps"
FILES = sorted(file for file in SAVED.glob("format-*/*.npz") if file.name != "points.npz")
EXAMPLE = SAVED / "format-1" / "elastic-box.npz"


def rewritten(folder, **changes):
    with np.load(EXAMPLE) as archive:
        arrays = {name: value for name, value in (dict(archive) | changes).items() if value is not None}
    np.savez(folder / "map.npz", **arrays)
    return folder / "map.npz"


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_map_gives_the_same_points_and_saves_again(file, tmp_path):
    with np.load(file.with_name("points.npz")) as points:
        x, y = points[file.stem]
    g = ff.load_map(file)
    np.testing.assert_allclose(g(x), y, rtol=1e-10, atol=1e-10)
    assert g.domain.contains(y).all()
    g.save(tmp_path / "again")
    again = ff.load_map(tmp_path / "again")
    np.testing.assert_array_equal(again(x), g(x))
    assert again.lipschitz == g.lipschitz


def test_every_kind_has_a_fixture_in_todays_format():
    assert {ff.load_map(file).kind for file in FILES if file.parent.name == f"format-{FORMAT_VERSION}"} == set(KINDS)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_truncated_file_is_named_as_such(share, tmp_path):
    whole = EXAMPLE.read_bytes()
    (tmp_path / "map.npz").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(FileError, match="truncated"):
        ff.load_map(tmp_path / "map.npz")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"fem_flow_map": FORMAT_VERSION + 1}, "newer"),
        ({"fem_flow_map": None}, "not a saved map"),
        ({"kind": "other"}, "does not know"),
        ({"legs/0/gates": None}, "damaged"),
        ({"legs/0/source": np.zeros((2, 2))}, "damaged"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(changes, message, tmp_path):
    with pytest.raises(FileError, match=message):
        ff.load_map(rewritten(tmp_path, **changes))


def test_loading_never_unpickles(tmp_path):
    class Tracer:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    with pytest.raises(FileError):
        ff.load_map(rewritten(tmp_path, extra=np.array([Tracer()])))
    assert not (tmp_path / "unpickled").exists()
