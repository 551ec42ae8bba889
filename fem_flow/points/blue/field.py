"""The field φ(x) = ∫ Φ(y − x)·A(y) dy that a kernel at x feels from the sum A of all the kernels.

It is a sum of Gaussians, since two Gaussians convolve to one with the sum of their variances. The sites of a group
stand side by side in a small table, measured from the first of them and in units of its width. Single precision then
suffices wherever the group is, and each neighbour acts on the whole group in a few vector instructions.
"""

from typing import NamedTuple

import numba
import numpy as np
from numpy import float32 as single
from numpy.typing import NDArray

from fem_flow.core.arrays import Floats
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.points.blue.neighbours import GROUP, Neighbours

Singles = NDArray[single]

# Where the rows of the table begin: three coordinates, the variance, its inverse, then sums for ∇φ and for φ.
_VARIANCE, _INVERSE, _GRADIENT, _VALUE, TABLE_SIZE = (row * GROUP for row in (3, 4, 5, 8, 9))


class Core(NamedTuple):
    """An extra push between positive kernels, as a share `strength` of their own.

    It ends at `radius` widths of the narrower one, so that a crowd of narrow kernels does not expel a wide one.
    """

    radius: float = 1.0
    strength: float = 0.0


NO_CORE = Core()


def field_at(sites: Floats, near: Neighbours, core: Core = NO_CORE) -> Floats:
    """For each listed site the gradient of φ, then φ, which includes the site's own kernel."""
    field = np.empty((near.last - near.first, sites.shape[1] - 1))
    _field_at(axes(sites.shape[1] - 2), sites, near, core, field)
    return field


@kernel
def _field_at(axes: Axes, sites: Floats, near: Neighbours, core: Core, field: Floats) -> None:
    table = np.zeros(TABLE_SIZE, single)
    for group in range(len(near.starts) - 1):
        rows = slice(group * GROUP, min((group + 1) * GROUP, len(field)))
        probe(axes, sites, near, core, group, sites[near.first :][rows], table, field[rows])


@inline
def probe(
    axes: Axes, sites: Floats, near: Neighbours, core: Core, group: int, probes: Floats, table: Singles, field: Floats
) -> None:
    """The field of a group's neighbours at up to GROUP sites `probes`."""
    dim, scale = len(axes), 1 / np.sqrt(probes[0, len(axes)])
    for lane in range(len(probes)):
        for a in range(dim):
            table[a * GROUP + lane] = (probes[lane, a] - probes[0, a]) * scale
        table[_VARIANCE + lane] = probes[lane, dim] * scale**2
        table[_INVERSE + lane] = 1 / table[_VARIANCE + lane]
    table[_GRADIENT:] = 0
    _add_kernels(axes, sites, near, core, group, probes[0], scale, table)
    norm = (scale / np.sqrt(2 * np.pi)) ** dim
    for lane in range(len(probes)):
        for a in range(dim):
            field[lane, a] = table[_GRADIENT + a * GROUP + lane] * norm * scale
        field[lane, dim] = table[_VALUE + lane] * norm


@numba.njit(fastmath={"contract", "nnan", "nsz"}, error_model="numpy")  # without these, min and max are scalar
def _add_kernels(
    axes: Axes, sites: Floats, near: Neighbours, core: Core, group: int, origin: Floats, scale: float, table: Singles
) -> None:
    dim, listed, images, shifts = len(axes), near.listed, near.images, near.shifts
    edge, slope = single(2 * core.radius**2), single(core.strength / (2 * core.radius**2))
    for k in range(np.uint64(near.starts[group]), np.uint64(near.starts[group + 1])):
        site, image = listed[k], images[k]
        x = single((sites[site, 0] + shifts[image, 0] - origin[0]) * scale)
        y = single((sites[site, 1] + shifts[image, 1] - origin[1]) * scale)
        z = single((sites[site, 2] + shifts[image, 2] - origin[2]) * scale) if dim == 3 else single(0)
        variance, mass = single(sites[site, dim] * (scale * scale)), single(sites[site, dim + 1])
        inverse, firmness = single(1) / variance, slope if mass > 0 else single(0)
        for lane in range(GROUP):
            dx, dy = x - table[lane], y - table[GROUP + lane]
            dz = z - table[2 * GROUP + lane] if dim == 3 else single(0)
            precision = single(1) / (variance + table[_VARIANCE + lane])
            square = dx * dx + dy * dy + dz * dz if dim == 3 else dx * dx + dy * dy
            overlap = max(edge - square * max(inverse, table[_INVERSE + lane]), single(0))
            bell, height = _bell(square * precision), mass * precision * (np.sqrt(precision) if dim == 3 else single(1))
            table[_VALUE + lane] += height * bell
            steepness = height * precision * (bell + firmness * overlap)
            table[_GRADIENT + lane] += steepness * dx
            table[_GRADIENT + GROUP + lane] += steepness * dy
            if dim == 3:
                table[_GRADIENT + 2 * GROUP + lane] += steepness * dz


@inline
def _bell(square: single) -> single:
    """exp(−square/2) to within 3e-6, as the 16th power of a Taylor polynomial. A call to exp would not vectorise."""
    t = square * single(1 / 32)
    root = single(1) + t * (single(-1) + t * (single(1 / 2) + t * (single(-1 / 6) + t * single(1 / 24))))
    for _ in range(4):
        root *= root
    return root if t < 1 else single(0)
