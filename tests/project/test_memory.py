import tracemalloc

import pytest
from command_line import ELL, fem_flow, write_wkt

import fem_flow as ff


def peak(*arguments):
    tracemalloc.start()
    try:
        fem_flow(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".vtu"])
def test_sample_streams(tmp_path, suffix):
    shape, output = write_wkt(tmp_path / "ell.wkt", ELL), tmp_path / f"points{suffix}"
    fem_flow("sample", shape, "-n", 10, "-o", output)
    small, large = (peak("sample", shape, "-n", n, "-o", output) for n in (1_500_000, 4_500_000))
    assert output.stat().st_size > 16 * 4_500_000
    assert large - small < 4e6  # holding the further points would take 48 MB
    output.unlink()


def test_apply_streams(tmp_path):
    shape, points = write_wkt(tmp_path / "ell.wkt", ELL), tmp_path / "points.npy"
    ff.elastic_map(ff.Domain(ELL), 100).save(file := tmp_path / "map.npz")
    peaks = []
    for n in (10, 500_000, 2_000_000):
        fem_flow("sample", shape, "-n", n, "-o", points)
        peaks.append(peak("apply", file, points, "--inverse", "-o", tmp_path / "back.npy"))
    assert peaks[2] - peaks[1] < 4e6  # against 24 MB
