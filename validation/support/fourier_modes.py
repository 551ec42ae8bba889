"""Fourier modes of a point set on the unit torus, by direct sums, for the studies of blue noise."""

import numpy as np


def wave_numbers(radius: float) -> np.ndarray:
    """The integer vectors k with 0 < |k| ≤ radius, one of each opposite pair."""
    k = np.indices((int(radius) + 1, 2 * int(radius) + 1)).reshape(2, -1).T - [0, int(radius)]
    return k[((k[:, 0] > 0) | (k[:, 1] > 0)) & (np.hypot(*k.T) <= radius)]


def amplitudes(points: np.ndarray, k: np.ndarray) -> np.ndarray:
    """F(k) = Σ exp(−2πi k·x) / √n, whose square is the power. Each wave is a product of one along each axis."""
    top = abs(k).max()
    across, up = (np.exp(-2j * np.pi * np.outer(column, np.arange(-top, top + 1))) for column in points.T)
    return (across.T @ up)[k[:, 0] + top, k[:, 1] + top] / np.sqrt(len(points))


def frequency(k: np.ndarray, n: int) -> np.ndarray:
    """|ω| in radians per mean spacing."""
    return 2 * np.pi * np.hypot(*k.T) / np.sqrt(n)


def equilibrium_power(omega: np.ndarray, temperature: float, width: float) -> np.ndarray:
    """1 / (1 + 2·|Φ̂|²/T), the power of a mode that is coupled to no other."""
    return 1 / (1 + 2 * np.exp(-((width * omega) ** 2) / 2) / temperature)
