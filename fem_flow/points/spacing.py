"""How the points of a set lie beside their nearest neighbours."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.geometry.bodies.convex import Torus
from fem_flow.geometry.bodies.protocol import Body, is_body
from fem_flow.points.torus_points import plane_or_space_points, wrapped

CLOSEST_PACKING = {2: (2 / 3**0.5) ** 0.5, 3: 2 ** (1 / 6)}  # the distance between neighbours, in mean spacings
TOUCHING = {2: 6, 3: 12}


def least_spacing(points: ArrayLike, body: Body | None = None) -> float:
    """δ: the least distance between two points, over that in the closest packing of as many in `body`.

    Args:
        points: (n, dim), in 2D or 3D.
        body: The body that the points fill. By default it is the torus [0, 1)^dim.
    """
    inner, volume, body = in_body(points, body)
    count, dim = inner.shape
    least = np.linalg.norm(_bonds(inner, body, 1), axis=2).min()
    return float(least / (CLOSEST_PACKING[dim] * (volume / count) ** (1 / dim)))


def bond_order(points: ArrayLike, body: Body | None = None) -> float:
    """Q6: the mean sixfold order of the directions from a point to its 6 nearest neighbours, or 12 in space.

    In the plane it is 1 for a hexagonal lattice and about 0.37 for independent points, and above 0.6 a set looks
    regular. In space it is Steinhardt's, 0.575 for the face-centred cubic lattice.

    Args:
        points: (n, dim), in 2D or 3D.
        body: The body that the points fill. By default it is the torus [0, 1)^dim.
    """
    inner, _, body = in_body(points, body)
    bonds = _bonds(inner, body, TOUCHING[inner.shape[1]])
    if inner.shape[1] == 2:
        return float(abs(np.exp(6j * np.arctan2(bonds[..., 1], bonds[..., 0])).mean(axis=1)).mean())
    bonds /= np.linalg.norm(bonds, axis=2, keepdims=True)
    sixth = np.polynomial.Legendre.basis(6)  # by the addition theorem, no spherical harmonics are needed
    squares = sum(sixth(np.einsum("nkd,nd->nk", bonds, bond)).mean(axis=1) for bond in bonds.swapaxes(0, 1))
    return float(np.sqrt(np.maximum(squares, 0) / bonds.shape[1]).mean())


def in_body(points: ArrayLike, body: Body | None) -> tuple[Floats, float, Body]:
    """A user's points in the inner coordinates of the body that they fill, its inner volume, and the body."""
    given = plane_or_space_points(points)
    body = Torus(given.shape[1]) if body is None else body
    if not is_body(body):
        raise InputError(f"body must be the body that the points fill, such as a Domain, not a {type(body).__name__}.")
    if not (inside := body.contains(given)).all():
        raise OutsideError(
            f"Row {inside.argmin()} lies outside the {type(body).__name__}. Pass the body that the points fill."
        )
    return body.inner_frame.to_inner(given), body.volume / body.inner_frame.scale**body.dim, body


def _bonds(inner: Floats, body: Body, count: int) -> Floats:
    """(n, count, dim): from each point to its nearest neighbours."""
    if len(inner) <= count:
        raise InputError(f"This measure needs at least {count + 1} points, not {len(inner)}.")
    periodic = isinstance(body, Torus)
    points = wrapped(inner) if periodic else inner
    nearest = cKDTree(points, boxsize=1 if periodic else None).query(points, count + 1)[1]
    bonds = points[nearest[:, 1:]] - points[:, None]
    return bonds - np.round(bonds) if periodic else bonds
