from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import fem_flow as ff
from fem_flow.core.errors import FileError
from fem_flow.maps.loading import KINDS
from fem_flow.maps.storage import FORMAT_VERSION, read_arrays, write_arrays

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


def last_set_to(array, value):
    changed = array.copy()
    changed.flat[-1:] = value
    return changed


ALTERATIONS = [
    lambda array, rng: array[: rng.integers(len(array))] if array.ndim and len(array) else array[None],
    lambda array, rng: np.concatenate([array, array[-1:]]) if array.ndim else np.zeros(0),
    lambda array, rng: array[..., :-1] if array.ndim else np.stack([array, array]),
    lambda array, rng: array.T.ravel(),
    lambda array, rng: array.astype(rng.choice(["f4", "i8", "f8", "u1", "c16", "?", "U5", ">f8"])),
    lambda array, rng: last_set_to(array, rng.choice([np.nan, np.inf, -np.inf]) if array.dtype.kind == "f" else -1),
    lambda array, rng: last_set_to(array, 1e300 if array.dtype.kind == "f" else 2**30),
]


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_map_with_one_array_altered_is_refused_or_the_same(file, tmp_path):
    """Each is saved with a checksum that fits, as no file of format 1 has one to fail."""
    with np.load(file) as archive, np.load(file.with_name("points.npz")) as points:
        whole, (x, y) = dict(archive), points[file.stem]
    rng, kind = np.random.default_rng(0), str(whole["kind"])
    arrays = {name: array for name, array in whole.items() if name not in ("fem_flow_map", "kind", "checksum")}
    names = [name for name, array in arrays.items() if array.dtype.kind != "U"]
    for name in names:
        for choice in rng.choice(len(ALTERATIONS), 1 + 1 * ("legs" in name), replace=False):
            write_arrays(tmp_path / "map.npz", kind, arrays | {name: ALTERATIONS[choice](arrays[name], rng)})
            with suppress(FileError):
                np.testing.assert_allclose(
                    ff.load_map(tmp_path / "map.npz")(x), y, rtol=1e-10, atol=1e-10, err_msg=name
                )


@pytest.mark.parametrize(
    ("name", "factor", "words"),
    [
        ("legs/0/fluxes", -1, "fluxes does not account"),
        ("legs/0/gates", 0.5, "gates"),
        ("frame/scale", 2, "not lie on"),
    ],
)
def test_values_that_disagree_are_named(name, factor, words, tmp_path):
    with np.load(EXAMPLE) as archive, pytest.raises(FileError, match=words):
        ff.load_map(rewritten(tmp_path, **{name: factor * archive[name]}))


def test_any_change_to_todays_format_is_noticed(tmp_path):
    write_arrays(file := tmp_path / "map.npz", *read_arrays(EXAMPLE))
    with np.load(file) as archive:
        arrays = dict(archive)
    np.savez_compressed(file, **arrays)
    assert ff.load_map(file).kind == "elastic"
    np.savez(file, **arrays | {"legs/0/target": np.nextafter(arrays["legs/0/target"], 9)})
    with pytest.raises(FileError, match="changed after"):
        ff.load_map(file)
