from itertools import product

import numpy as np
import pytest
from scipy import stats

from fem_flow.core.errors import InputError
from fem_flow.points.blue import energy, gradient, langevin_step, refine
from fem_flow.points.blue.curve import curve_keys


def fourier_series(points, width):
    """E and its gradient by Parseval's identity."""
    n, dim = points.shape
    top = int(n ** (1 / dim) * 1.1 / width) + 1
    omega = 2 * np.pi * np.array([k for k in product(range(-top, top + 1), repeat=dim) if any(k)]) * n ** (-1 / dim)
    waves = np.exp(-1j * n ** (1 / dim) * points @ omega.T)
    weights, total = np.exp(-(width**2) * (omega**2).sum(axis=1) / 2) / n, waves.sum(axis=0)
    return weights @ abs(total) ** 2, 2 * (weights * (waves * total.conj()).imag) @ omega


@pytest.mark.parametrize(("n", "dim", "width"), [(1, 2, 0.7), (5, 2, 0.7), (300, 2, 0.5), (300, 2, 1), (200, 3, 0.7)])
def test_energy_and_gradient_match_the_fourier_series(n, dim, width):
    points = np.random.default_rng(n).random((n, dim))
    expected, slopes = fourier_series(points, width)
    assert energy(points, width) == pytest.approx(expected, abs=1e-4 * n)
    assert gradient(points, width) == pytest.approx(slopes, abs=5e-4)


def test_a_cold_step_goes_downhill_and_a_warm_one_adds_the_stated_noise():
    points = np.random.default_rng(0).random((2500, 2))
    cold, warm = (langevin_step(points, temperature, 0.4, rng=1).points for temperature in (0, 0.01))
    assert energy(cold) < energy(points) / 2
    assert 50 * np.std((warm - cold + 0.5) % 1 - 0.5) == pytest.approx(np.sqrt(2 * 0.4 * 0.01), rel=0.03)


def test_metropolis_keeps_the_gibbs_law_at_a_step_too_long_without_it():
    temperature, step, width = 0.3, 0.25, 0.35
    rng, starts = np.random.default_rng(0), []
    floor = energy([[0, 0], [0.5, 0.5]], width)
    while len(starts) < 800:  # exact draws from the law, by rejection, which a step must leave as they are
        if rng.random() < np.exp((floor - energy(points := rng.random((2, 2)), width)) / temperature):
            starts.append(points)
    before = np.array([energy(points, width) for points in starts])
    for metropolis in (True, False):
        after = [
            energy(langevin_step(points, temperature, step, width, metropolis, rng).points, width) for points in starts
        ]
        assert np.mean(after != before) > 0.2
        assert (stats.ttest_rel(after, before).pvalue > 1e-4) == metropolis


@pytest.mark.parametrize(("dim", "n"), [(2, 100), (2, 257), (2, 400), (3, 333), (3, 800)])
def test_each_family_is_centred_on_its_parent(dim, n):
    parents = 0.3 + 0.4 * np.random.default_rng(0).random((100, dim))
    children, starts = refine(parents, n, rng=1), np.arange(101) * n // 100
    assert len(children) == n
    assert np.add.reduceat(children, starts[:-1]) / np.diff(starts)[:, None] == pytest.approx(parents, abs=1e-14)


def test_families_are_turned_at_random():
    offsets = refine(np.full((500, 2), 0.5), 2000, rng=0)[::4] - 0.5
    assert stats.kstest(np.arctan2(*offsets.T), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 1e-3


@pytest.mark.parametrize("dim", [2, 3])
def test_the_curve_visits_every_cell_by_unit_steps_and_nests(dim):
    cells = np.indices((16,) * dim).reshape(dim, -1).T
    keys = curve_keys(cells, 4)
    assert np.array_equal(np.sort(keys), np.arange(16**dim))
    assert (abs(np.diff(cells[np.argsort(keys)], axis=0)).sum(axis=1) == 1).all()
    assert np.array_equal(keys >> dim, curve_keys(cells >> 1, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: energy(np.zeros((4, 5))), "shape"),
        (lambda: energy([[0, np.nan]]), "finite"),
        (lambda: gradient([[0, 0]], width=0), "width"),
        (lambda: langevin_step([[0, 0]], -1, 0.1), "temperature"),
        (lambda: langevin_step([[0, 0]], 0, 0.1, metropolis=True), "above 0"),
        (lambda: refine([[0, 0]], 5), "between 1 and 4"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
