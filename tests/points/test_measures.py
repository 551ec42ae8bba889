import numpy as np
import pytest

import fem_flow as ff
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.points.spacing import bond_order, least_spacing
from fem_flow.points.spectrum import spectrum


def test_the_periodogram_is_the_direct_sum():
    points = np.random.default_rng(0).random((50, 2)) * [2, 1]
    measured = spectrum(points, ff.Box([0, 0], [2, 1]))
    across, up = np.meshgrid(*measured.axes, indexing="ij")
    phases = (across[..., None] * points[:, 0] + up[..., None] * points[:, 1]) / np.sqrt(2 / 50)
    expected = abs(np.exp(-2j * np.pi * phases).sum(axis=2)) ** 2 / 50 * (np.hypot(across, up) > 0)
    assert measured.periodogram == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("body", [ff.Torus(2), ff.Torus(3), ff.Ball([3, 4], 5)])
def test_independent_points_are_white(body):
    measured = spectrum(ff.sample(body, 4000, rng=0), body)
    assert measured.low_power == pytest.approx(1, abs=0.1)
    assert measured.radial_power[measured.frequency > 1] == pytest.approx(1, abs=0.25)
    assert measured.anisotropy[measured.frequency > 1].mean() == pytest.approx(0, abs=0.3)
    assert measured.effective_nyquist < 0.1


def test_a_square_lattice_is_silent_up_to_its_peaks():
    points = np.indices((30, 30)).reshape(2, -1).T / 30
    measured = spectrum(points)
    assert measured.low_power < 1e-18
    assert measured.peak == pytest.approx(900)
    assert measured.effective_nyquist == pytest.approx(1, abs=0.01)
    assert np.nanmax(measured.anisotropy) > 12
    assert least_spacing(points) == pytest.approx((3**0.5 / 2) ** 0.5)


def test_the_closest_packings():
    rows, columns = np.indices((30, 26)).reshape(2, -1)
    hexagonal = np.column_stack([(columns + rows % 2 / 2) / 26, rows / 30])
    assert (least_spacing(hexagonal), bond_order(hexagonal)) == pytest.approx((1, 1), abs=1e-3)
    cubic = np.indices((8, 8, 8)).reshape(3, -1).T
    centred = cubic[cubic.sum(axis=1) % 2 == 0] / 8
    assert (least_spacing(centred), bond_order(centred)) == pytest.approx((1, 0.57452), abs=1e-5)


def test_bad_sets_are_named():
    with pytest.raises(OutsideError, match="Pass the body"):
        spectrum([[0.5, 0.5], [3, 3]])
    with pytest.raises(InputError, match="at least 7"):
        bond_order(np.full((3, 2), 0.5))


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        ([[0.1, 0.2], [0.3]], {}, "array of shape"),
        ([[0.1, 0.2]], {"limit": None}, "positive frequency"),
        ([[0.1, 0.2]], {"body": "square"}, "not a str"),
    ],
)
def test_a_spectrum_names_the_argument_that_is_wrong(points, options, message):
    with pytest.raises(ff.FemFlowError, match=message):
        ff.spectrum(points, **options)
