import numpy as np
import pytest
import shapely
from motions import ELL, SQUARE, circle, sphere
from scipy.integrate import solve_ivp

import fem_flow as ff
from fem_flow.core.errors import ConvergenceError, InputError


def follow(start, c, steps=8, cells=200, **options):
    return ff.DomainPath.from_dirichlet(ff.Domain(start), c, steps, cells, **options)


def rim(path):
    mesh = path.meshes[-1]
    return mesh.points[mesh.topology.boundary_vertices]


def half_axis(dim, strength=1.0):
    """c = −x²/2 keeps a ball a spheroid, whose half-axis a along x obeys a' = −a·(1 − a⁻²/Σ aᵢ⁻²)."""

    def rate(_, a):
        return -strength * a * (1 - a**-2 / (a**-2 + (dim - 1) * a ** (2 / (dim - 1))))

    return solve_ivp(rate, (0, 1), [1.0], rtol=1e-10).y[0, -1]


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e3, 5e6), (1e-4, 0)])
def test_harmonic_data_carry_corners_along_their_own_gradient(scale, offset):
    path = follow(ELL * scale + offset, lambda t, p: t * (p - offset).prod(axis=1))
    stretch = np.array([[np.cosh(0.5), np.sinh(0.5)], [np.sinh(0.5), np.cosh(0.5)]])
    misses = shapely.distance(shapely.points((rim(path) - offset) / scale), shapely.LinearRing(ELL @ stretch))
    assert misses.max() < 1e-6


@pytest.mark.parametrize(("dim", "strength", "steps", "limit"), [(2, 1, 8, 5e-4), (2, 3, 1, 4e-3), (3, 1, 2, 2e-2)])
def test_a_squeezed_ball_follows_the_closed_form_however_few_the_steps(dim, strength, steps, limit):
    path = follow(circle() if dim == 2 else sphere(), lambda t, p: -strength * p[:, 0] ** 2 / 2, steps)
    a = half_axis(dim, strength)
    radii = np.linalg.norm(rim(path) / [a, *[a ** (-1 / (dim - 1))] * (dim - 1)], axis=1)
    assert abs(radii - 1).max() < limit
    assert abs(path.drift) < 1e-4


def test_a_re_entrant_corner_fills_in_and_the_centroid_obeys_its_law():
    """For c = −|x|², ∫ ∇h = ∮ c n = −2 ∫ x, so the centroid decays as e^(−2t) while the shape becomes a disk."""
    path = follow(ELL, lambda t, p: -(p**2).sum(axis=1), cells=150)
    centroid = path.meshes[-1].centroid
    np.testing.assert_allclose(centroid, path.meshes[0].centroid * np.exp(-2), atol=1e-3)
    assert np.std(np.linalg.norm(rim(path) - centroid, axis=1)) < 0.02


@pytest.mark.parametrize("start", [circle(), SQUARE, sphere()])
def test_unstable_data_are_refused(start):
    with pytest.raises(ConvergenceError, match=r"unstable.*Saffman–Taylor.*smoothing"):
        follow(start, lambda t, p: p[:, 0] ** 2)


def test_data_that_turn_unstable_are_refused_after_they_do():
    with pytest.raises(ConvergenceError, match=r"by t = (0\.[6-9]|1)"):
        follow(circle(), lambda t, p: 2 * (t - 0.5) * p[:, 0] ** 2)


def test_smoothing_tames_unstable_data_and_its_error_falls_with_its_length():
    a = half_axis(2, -0.5)
    paths = [follow(circle(), lambda t, p: p[:, 0] ** 2 / 4, smoothing=length) for length in (0.3, 0.1)]
    coarse, fine = (abs(np.linalg.norm(rim(path) / [a, 1 / a], axis=1) - 1).max() for path in paths)
    assert fine < min(coarse / 3, 2e-3)


def test_data_too_strong_for_the_boundary_are_refused_at_once():
    with pytest.raises(ConvergenceError, match=r"From t = 0 .* more than 5,000 steps"):
        follow(circle(), lambda t, p: -1e4 * p[:, 0] ** 2)


@pytest.mark.parametrize(
    ("c", "options", "message"),
    [
        (1.0, {}, "function"),
        (lambda t, p: p, {}, "shape"),
        (lambda t, p: p[:, 0] * (np.nan if t > 0.3 else 1), {}, r"t = 0\.3125, is NaN"),
        (lambda t, p: 0, {"smoothing": -1}, "positive length"),
        (lambda t, p: 0, {"steps": 0}, "steps"),
        (lambda t, p: 0, {"steps": 1000, "cells": 10**6}, "past the limit"),
    ],
)
def test_bad_arguments_are_named(c, options, message):
    with pytest.raises(InputError, match=message):
        follow(SQUARE, c, **options)
