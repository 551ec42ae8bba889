"""An order of points in which neighbours in the list are near in space, so that a mesh's tables stay in the cache."""

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


def nearby_order(points: Floats, lower: Floats, upper: Floats) -> Ints:
    """A counting sort by the bins of a coarse grid on this box, along Morton's curve."""
    return _nearby_order(axes(points.shape[1]), points, lower, upper)


def renumbered(mesh: Mesh) -> Mesh:
    """With its vertices in such an order, and its cells in that of their vertices. A mesher leaves them scattered."""
    lower, extent = mesh.points.min(axis=0), np.ptp(mesh.points, axis=0)
    order = nearby_order(mesh.points, lower, lower + 1.001 * extent)
    cells = np.argsort(order)[mesh.cells]
    return Mesh(mesh.points[order], Topology(cells[np.argsort(cells.min(axis=1), kind="stable")]))


@kernel
def _nearby_order(axes: Axes, points: Floats, lower: Floats, upper: Floats) -> Ints:
    dim = len(axes)
    bits = 12 // dim
    spread = np.zeros(1 << bits, np.uint16)
    for step in range(1 << bits):
        for bit in range(bits):
            spread[step] |= ((step >> bit) & 1) << (dim * bit)
    density = (1 << bits) / (upper - lower)
    keys, starts = np.empty(len(points), np.uint16), np.zeros(4097, np.uint32)
    for n in range(len(points)):
        key = 0
        for a in range(dim):
            key |= spread[np.uint32(int((points[n, a] - lower[a]) * density[a]) & ((1 << bits) - 1))] << a
        keys[n] = key
        starts[np.uint32(key + 1)] += 1
    for key in range(4096):
        starts[key + 1] += starts[key]
    order = np.empty(len(points), np.int64)
    for n in range(len(points)):
        order[starts[keys[n]]] = n
        starts[keys[n]] += 1
    return order
