"""The usual plot of a point set's quality: points, periodogram, radial power and anisotropy."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.io.sheet import save_figure
from fem_flow.points.spacing import bond_order, in_body, least_spacing
from fem_flow.points.spectrum import Spectrum, spectrum

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHOWN = 1500  # points, those nearest the middle of the set


def write_spectrum_picture(file: PathLike, points: ArrayLike, body: Body | None = None) -> None:
    """Draw a point set and its spectrum. Of a set in space it shows a slab, and the plane f₃ = 0.

    Args:
        file: A PNG, SVG or PDF file.
        points: (n, dim), in 2D or 3D.
        body: The body that the points fill. By default it is the torus [0, 1)^dim.
    """
    from matplotlib.figure import Figure

    measured = spectrum(points, body)
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    panels = figure.subplot_mosaic("abc;abd")
    _draw_points(panels["a"], *in_body(points, body)[:2])
    _draw_periodogram(panels["b"], measured)
    for name, values, level, label in (
        ("c", measured.radial_power, 1, "radial power"),
        ("d", measured.anisotropy, 0, "anisotropy (dB)"),
    ):
        panels[name].axhline(level, color="0.7", linewidth=0.8)
        panels[name].plot(measured.frequency, values, color="tab:blue")
        panels[name].set(ylabel=label, xlim=(0, measured.frequency[-1]))
    panels["d"].set(xlabel="cycles per mean spacing", ylim=(-10, 15))
    figure.suptitle(
        f"δ = {least_spacing(points, body):.2f}     $P_{{low}}$ = {measured.low_power:.0e}     "
        f"$ν_{{eff}}$ = {measured.effective_nyquist:.2f}     Q6 = {bond_order(points, body):.2f}"
    )
    save_figure(file, figure, 130)


def _draw_points(panel: Axes, points: Floats, volume: float) -> None:
    count, dim = points.shape
    offsets = points - points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    if dim == 3:
        offsets = offsets[abs(offsets[:, 2]) <= (volume / count) ** (1 / 3) / 2, :2]
    shown = offsets[np.argsort(abs(offsets).max(axis=1))[:SHOWN]]
    panel.scatter(shown[:, 0], shown[:, 1], s=5, color="black", linewidths=0)
    panel.set(title=f"{len(shown):,} of {count:,} points", aspect="equal", xticks=[], yticks=[])


def _draw_periodogram(panel: Axes, measured: Spectrum) -> None:
    plane = measured.periodogram
    plane = plane[:, :, plane.shape[2] // 2] if plane.ndim == 3 else plane
    across, up = (axis[-1] for axis in measured.axes[:2])
    panel.imshow(plane.T, cmap="gray", vmin=0, vmax=3, origin="lower", extent=(-across, across, -up, up))
    panel.set(title="periodogram", xlabel="cycles per mean spacing")
