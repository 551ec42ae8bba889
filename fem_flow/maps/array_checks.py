"""Checks on a saved map's arrays, made before any kernel sees them: a kernel trusts its indices and its shapes.

They cover types, shapes and ranges, and that the meshes have positive cells whose changes the fluxes account for.
"""

from math import factorial

import numpy as np

from fem_flow.core.arrays import Arrays, Floats
from fem_flow.core.matrices import determinants
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

AGREEMENT = 1e-4  # between figures that are equal but for a solver's round-off, which thin cells magnify
LARGEST = 1e200  # far beyond the limit on coordinates, cubed


class Disagreement(ValueError):
    """An array that does not fit the others."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Disagreement(fault)


class _Group:
    """The arrays whose names begin with `path`."""

    def __init__(self, arrays: Arrays, path: str = "") -> None:
        self.arrays, self.path = arrays, path

    def __contains__(self, name: str) -> bool:
        return name in self.arrays

    def __truediv__(self, name: str) -> _Group:
        require(isinstance(self.arrays.get(name), dict), f"it lacks {self.path}{name}/")
        return _Group(self.arrays[name], f"{self.path}{name}/")

    def require(self, holds: object, name: str, fault: str) -> None:
        require(holds, f"{self.path}{name} {fault}")

    def take(self, name: str, types: str, *shape: int | None) -> np.ndarray:
        """An array of one of these types, as NumPy abbreviates them. None stands for any length."""
        array = self.arrays.get(name)
        self.require(isinstance(array, np.ndarray), name, "is missing")
        assert array is not None
        self.require(
            array.dtype.isnative and array.dtype.str[1:].startswith(tuple(types.split())), name, "has the wrong type"
        )
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=False))
        self.require(fits, name, f"has the wrong shape, {array.shape}")
        return array

    def floats(self, name: str, *shape: int | None, least: float = -LARGEST, most: float = LARGEST) -> Floats:
        array = self.take(name, "f8", *shape)
        self.require(least <= array.min(initial=most) and array.max(initial=least) <= most, name, "is out of range")
        return array

    def positive(self, name: str, *shape: int | None) -> Floats:
        return self.floats(name, *shape, least=np.finfo(float).tiny)

    def indices(self, name: str, count: int, *shape: int | None) -> np.ndarray:
        array = self.take(name, "i4 i8", *shape)
        self.require(array.size and array.min() >= 0 and array.max() < count, name, "is out of range")
        return array

    def times(self, name: str) -> Floats:
        times = self.floats(name, None, least=0, most=1)
        self.require(len(times) > 1 and (np.diff(times) > 0).all(), name, "does not rise")
        return times


def check_arrays(kind: str, arrays: Arrays) -> None:
    """Raise a Disagreement that names the first array at fault."""
    top = _Group(arrays)
    dim = _check_domain(top / "domain")
    for name in {"route"} & set(arrays):
        top.take(name, "U")
    if kind == "star":
        top.floats("apex", dim)
        return _check_cone(top / "cone", dim)
    _check_frame(top / "frame", dim)
    reference = top / "reference"
    if "ball" in reference:
        (reference / "ball").floats("center", dim)
        (reference / "ball").positive("radius")
        _check_cone(top / "cone", dim)
    elif "box" in reference:
        (reference / "box").floats("lower", dim)
        (reference / "box").floats("upper", dim)
    else:
        require(_check_domain(reference if kind == "smooth" else reference / "domain") == dim, "its bodies differ")
    if kind == "density":
        top.positive("mass")
        top.floats("error", least=0)
    legs = [top / "legs" / str(number) for number in range(len((top / "legs").arrays))]
    for leg in legs:
        LEG_CHECKS[kind](leg, dim)
    if "times" in legs[0]:
        ends = np.concatenate([[0], *(leg.arrays["times"][[0, -1]] for leg in legs), [1]])
        require(np.allclose(ends[::2], ends[1::2]), "its legs' times do not run from 0 to 1")
    if "order" in top:
        top.indices("order", 4)


def _check_frame(frame: _Group, dim: int) -> None:
    frame.floats("origin", dim)
    frame.positive("scale")
    frame.floats("margin", least=0)
    if "projection" in frame:
        projection = frame / "projection"
        frame.require(dim == 2, "projection", "is of a solid")
        (projection / "ellipsoid").positive("radius")
        (projection / "ellipsoid").floats("flattening", least=0, most=1)
        projection.take("azimuthal", "b")
        projection.positive("gain")
        projection.floats("latitude", least=-90, most=90)
        projection.floats("longitude")
        projection.floats("west")
        for name in {"chart"} & set(projection.arrays):
            projection.take(name, "U")


def _check_domain(domain: _Group) -> int:
    """Returns its dimension."""
    dim = (domain / "boundary").floats("vertices", None, None).shape[1]
    domain.require(dim in (2, 3), "boundary/vertices", "has the wrong shape")
    volume = _check_boundary(domain / "boundary", dim)
    domain.require(abs(volume - 1) < AGREEMENT, "boundary/", "does not have unit volume")
    _check_frame(domain / "frame", dim)
    if "ground" in domain:
        _check_boundary(domain / "ground", 2)
    if "mesh" in domain:
        points = (mesh := domain / "mesh").floats("points", None, dim)
        volumes = _volumes(mesh, _topology(mesh, len(points), dim), points)
        domain.require(abs(volumes.sum() - 1) < AGREEMENT, "mesh/", "does not fill the boundary")
    domain.take("repairs", "U", None)
    if "crs" in domain:
        domain.take("crs", "U")
        domain.take("unit", "U")
        domain.floats("sag", least=0)
        domain.floats("volume_error")
    return dim


def _check_boundary(boundary: _Group, dim: int) -> float:
    """Returns the volume within it."""
    vertices = boundary.floats("vertices", None, dim)
    facets = boundary.indices("facets", len(vertices), None, dim)
    owners = boundary.indices("owners", len(facets), None)
    shells = boundary.indices("shells", len(owners), len(facets))
    for name, labels in ("shells", shells), ("owners", owners):
        boundary.require(labels[0] == 0 and np.isin(np.diff(labels), [0, 1]).all(), name, "does not count up")
    boundary.require(shells[-1] == len(owners) - 1, "owners", "has the wrong length")
    _check_closed(boundary, facets)
    return float(determinants(vertices[facets] - vertices[0]).sum() / factorial(dim))


def _check_closed(group: _Group, facets: np.ndarray) -> None:
    """Each end of an edge, or each edge of a triangle, is met once in each direction."""
    tails, heads = facets.astype(np.int64), np.roll(facets, -1, axis=1).astype(np.int64)
    base = facets.max() + 1
    ways = facets.T if facets.shape[1] == 2 else (tails * base + heads, heads * base + tails)
    group.require(np.array_equal(np.sort(ways[0], axis=None), np.sort(ways[1], axis=None)), "facets", "is not closed")


def _check_cone(cone: _Group, dim: int) -> None:
    vertices = cone.floats("vertices", None, dim)
    facets = cone.indices("facets", len(vertices), None, dim)
    _check_closed(cone, facets)
    volumes = determinants(vertices[facets])
    cone.require(volumes.min() > 0, "vertices", "is not star-shaped")
    if dim == 3:
        topology, corners = Topology(facets), cone.floats("directions", len(vertices), 3)[facets]
        cone.require(np.allclose(np.linalg.norm(corners, axis=2), 1), "directions", "is not on the sphere")
        # Van Oosterom and Strackee's formula for a solid angle
        angles = 2 * np.arctan2(determinants(corners), 1 + (corners * np.roll(corners, 1, axis=1)).sum(axis=(1, 2)))
        _check_shift(cone, topology, angles, 4 * np.pi * volumes / volumes.sum())


def _topology(group: _Group, vertices: int, dim: int) -> Topology:
    return Topology(group.indices("cells", vertices, None, dim + 1))


def _volumes(group: _Group, topology: Topology, points: Floats) -> Floats:
    volumes = Mesh(points, topology).volumes
    group.require(volumes.min() > 0, "cells", "has one that is flat or inverted")
    return volumes


def _check_balance(group: _Group, topology: Topology, before: Floats, after: Floats, fluxes: Floats) -> None:
    scale = before + after + abs(topology.divergence) @ abs(fluxes)
    balanced = abs(after - before + topology.divergence @ fluxes) <= AGREEMENT * scale
    group.require(balanced.all(), "fluxes", "does not account for the cells' volumes")


def _check_shift(group: _Group, topology: Topology, before: Floats, after: Floats) -> None:
    faces = len(topology.inner_sides)
    _check_balance(group, topology, before, after, group.floats("fluxes", faces))
    gates = group.floats("gates", faces, topology.dim + 1, least=0, most=1)
    opposite = gates[np.arange(faces), topology.inner_sides % (topology.dim + 1)]
    group.require(np.allclose(gates.sum(axis=1), 1) and not opposite.any(), "gates", "does not lie on the faces")


def _check_elastic(leg: _Group, dim: int) -> None:
    source = leg.floats("source", None, dim)
    topology, target = _topology(leg, len(source), dim), leg.floats("target", *source.shape)
    _check_shift(leg, topology, _volumes(leg, topology, source), _volumes(leg, topology, target))


def _check_potential(leg: _Group, dim: int) -> None:
    positions = leg.floats("positions", len(leg.times("times")), None, dim)
    topology = _topology(leg, positions.shape[1], dim)
    corners = [dim] * (np.ndim(leg.arrays["fluxes"]) == 3)
    fluxes = leg.floats("fluxes", len(positions) - 1, len(topology.inner_sides), *corners)
    volumes = [_volumes(leg, topology, points) for points in positions]
    for slab, flux in enumerate(fluxes):
        _check_balance(leg, topology, volumes[slab], volumes[slab + 1], flux.mean(axis=1) if corners else flux)
    if "smoothed" in leg:
        leg.take("smoothed", "b")
    if "shown" in leg:
        shown = leg.indices("shown", len(positions), None)
        leg.require(np.ptp(shown) == len(fluxes) and (np.diff(shown) > 0).all(), "shown", "does not span the slabs")


def _check_smooth(leg: _Group, dim: int) -> None:
    times, clock = leg.times("times"), leg.times("clock")
    leg.require(len(times) % 2 and np.allclose(clock[[0, -1]], times[[0, -1]]), "clock", "does not span the slabs")
    positions, controls = leg.floats("positions", len(times), None, dim), leg.floats("controls", len(times), None)
    topology, order = _topology(leg, positions.shape[1], dim), int(leg.indices("order", 4))
    nodes = factorial(order + dim) // (factorial(order) * factorial(dim))
    dofs = leg.indices("dofs", controls.shape[1], len(topology.cells), nodes)
    leg.require(len(np.unique(dofs)) == controls.shape[1], "controls", "has the wrong shape")
    turn = leg.floats("turn", dim, dim)
    leg.require(np.allclose(turn @ turn.T, np.eye(dim)), "turn", "is not a rotation")
    for points in positions[[0, -1]]:
        _volumes(leg, topology, points)


def _check_density(leg: _Group, dim: int) -> None:
    points = leg.floats("points", None, dim)
    topology = _topology(leg, len(points), dim)
    masses, fluxes = leg.positive("masses", len(topology.cells)), leg.floats("fluxes", len(topology.inner_sides))
    _check_balance(leg, topology, _volumes(leg, topology, points), masses, fluxes)


def _check_source(leg: _Group, dim: int) -> None:
    """All the volume starts in the cells round the vertex, but for a trace."""
    points = leg.floats("points", None, dim)
    topology = _topology(leg, len(points), dim)
    volumes, star = _volumes(leg, topology, points), (topology.cells == leg.indices("vertex", len(points))).any(axis=1)
    leg.require(star.any(), "vertex", "is in no cell")
    masses = np.where(star, volumes * volumes.sum() / volumes[star].sum(), 0)
    _check_balance(leg, topology, masses, volumes, leg.floats("fluxes", len(topology.inner_sides)))


LEG_CHECKS = {
    "elastic": _check_elastic,
    "potential": _check_potential,
    "smooth": _check_smooth,
    "density": _check_density,
    "source": _check_source,
}
