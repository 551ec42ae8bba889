"""Motions whose potential flows are known, shared by the studies of the flow."""

import numpy as np
import trimesh
from scipy.integrate import solve_ivp
from scipy.linalg import expm


def circle(count: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def sphere(subdivisions: int) -> tuple[np.ndarray, np.ndarray]:
    surface = trimesh.creation.icosphere(subdivisions)
    return np.array(surface.vertices), np.array(surface.faces)


def in_ball(dim: int, radius: float = 0.9, count: int = 2_000) -> np.ndarray:
    points = np.random.default_rng(0).uniform(-radius, radius, (3 * count, dim))
    return points[np.linalg.norm(points, axis=1) < radius][:count]


class TurningEllipsoid:
    """A rigid vessel with half-axes aᵢ that spins at the rate W.

    In its own axes h is quadratic, with Kᵢⱼ = ∂ᵢ∂ⱼh = Wᵢⱼ (aⱼ² − aᵢ²)/(aⱼ² + aᵢ²), so Φ(t) = e^(tW) e^(t(K − W)).
    """

    def __init__(self, dim: int) -> None:
        self.axes = np.array([1.5, 1.0, 0.75][:dim])
        self.spin = np.array([[0, -0.8, 0.5], [0.8, 0, -0.3], [-0.5, 0.3, 0]])[:dim, :dim]
        squares = self.axes**2
        self.strain = self.spin * (squares - squares[:, None]) / (squares + squares[:, None])

    def vessel(self, on_sphere: np.ndarray, t: float) -> np.ndarray:
        return (on_sphere * self.axes) @ expm(t * self.spin).T

    def flow(self, t: float) -> np.ndarray:
        return expm(t * self.spin) @ expm(t * (self.strain - self.spin))


def squeezed_axes(dim: int, strength: float = 1.0) -> np.ndarray:
    """The half-axes at t = 1 of the unit ball under c = −strength·x²/2. The flow is the diagonal matrix of them.

    On the ellipsoid Σ xᵢ²/aᵢ² = 1, c − h is a multiple of 1 − Σ xᵢ²/aᵢ², which makes h quadratic.
    """

    def rates(_: float, axes: np.ndarray) -> np.ndarray:
        return strength * axes * (axes**-2 / (axes**-2).sum() - np.eye(dim)[0])

    return solve_ivp(rates, (0, 1), np.ones(dim), rtol=1e-12, atol=1e-12).y[:, -1]


def exponential_flow(points: np.ndarray, t: float) -> np.ndarray:
    """The flow of h = eˣ cos(y)/4. It keeps ψ = eˣ sin(y)/4 fixed, and y' = −ψ."""
    x, y = points.T
    shrink = 1 - t * np.exp(x) * np.sinc(y / np.pi) / 4
    end = shrink * y
    return np.column_stack([x - np.log(shrink * np.sinc(end / np.pi) / np.sinc(y / np.pi)), end])
