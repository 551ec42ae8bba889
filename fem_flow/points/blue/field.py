"""The field φ(x) = ∫ Φ(y − x)·A(y) dy that a kernel at x feels from the sum A of all the kernels.

It is a sum of Gaussians, since two Gaussians convolve to one with the sum of their variances. The sites of a group
stand side by side in a small table, measured from the first of them and in units of its width. Single precision then
suffices wherever the group is, and each neighbour acts on the whole group in a few vector instructions.
"""

import numba
import numpy as np
from numpy import float32 as single

from fem_flow.core.arrays import Floats
from fem_flow.core.compiled import Axes, axes, inline, kernel
from fem_flow.points.blue.neighbours import GROUP, Neighbours

# Where the rows of the table begin: three coordinates, the variance, three sums for the gradient, and one for φ.
_VARIANCE, _GRADIENT, _VALUE, TABLE_SIZE = 3 * GROUP, 4 * GROUP, 7 * GROUP, 8 * GROUP


def field_at(sites: Floats, near: Neighbours) -> Floats:
    """For each listed site the gradient of φ, then φ, which includes the site's own kernel."""
    field = np.empty((near.last - near.first, sites.shape[1] - 1))
    _field_at(axes(sites.shape[1] - 2), sites, near, field)
    return field


@kernel
def _field_at(axes: Axes, sites: Floats, near: Neighbours, field: Floats) -> None:
    table = np.zeros(TABLE_SIZE, single)
    for group in range(len(near.starts) - 1):
        rows = slice(group * GROUP, min((group + 1) * GROUP, len(field)))
        probe(axes, sites, near, group, sites[near.first :][rows], table, field[rows])


@inline
def probe(
    axes: Axes, sites: Floats, near: Neighbours, group: int, probes: Floats, table: np.ndarray, field: Floats
) -> None:
    """The field of a group's neighbours at up to GROUP sites `probes`."""
    dim, scale = len(axes), 1 / np.sqrt(probes[0, len(axes)])
    for lane in range(len(probes)):
        for a in range(dim):
            table[a * GROUP + lane] = (probes[lane, a] - probes[0, a]) * scale
        table[_VARIANCE + lane] = probes[lane, dim] * scale**2
    table[_GRADIENT:] = 0
    entries = slice(near.starts[group], near.starts[group + 1])
    _add_kernels(axes, sites, near.listed[entries], near.images[entries], near.shifts, probes[0], scale, table)
    norm = (scale / np.sqrt(2 * np.pi)) ** dim
    for lane in range(len(probes)):
        for a in range(dim):
            field[lane, a] = table[_GRADIENT + a * GROUP + lane] * norm * scale
        field[lane, dim] = table[_VALUE + lane] * norm


@numba.njit(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")
def _add_kernels(
    axes: Axes,
    sites: Floats,
    listed: Floats,
    images: Floats,
    shifts: Floats,
    origin: Floats,
    scale: float,
    table: Floats,
) -> None:
    dim = len(axes)
    for k in range(len(listed)):
        site, image = listed[k], images[k]
        x = single((sites[site, 0] + shifts[image, 0] - origin[0]) * scale)
        y = single((sites[site, 1] + shifts[image, 1] - origin[1]) * scale)
        z = single((sites[site, 2] + shifts[image, 2] - origin[2]) * scale) if dim == 3 else single(0)
        variance, mass = single(sites[site, dim] * (scale * scale)), single(sites[site, dim + 1])
        for lane in range(GROUP):
            dx, dy = x - table[lane], y - table[GROUP + lane]
            dz = z - table[2 * GROUP + lane] if dim == 3 else single(0)
            precision = single(1) / (variance + table[_VARIANCE + lane])
            bell = _bell((dx * dx + dy * dy + dz * dz) * precision)
            bell *= mass * precision * (np.sqrt(precision) if dim == 3 else single(1))
            table[_VALUE + lane] += bell
            bell *= precision
            table[_GRADIENT + lane] += bell * dx
            table[_GRADIENT + GROUP + lane] += bell * dy
            if dim == 3:
                table[_GRADIENT + 2 * GROUP + lane] += bell * dz


@inline
def _bell(square: single) -> single:
    """exp(−square/2) to within 3e-6, as the 16th power of a Taylor polynomial. A call to exp would not vectorise."""
    t = min(square * single(1 / 32), single(1))
    root = single(1) + t * (single(-1) + t * (single(1 / 2) + t * (single(-1 / 6) + t * single(1 / 24))))
    for _ in range(4):
        root *= root
    return root
