"""Blue noise on a boundary: corners first, then rows along any creases, and then the rest."""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.points.bins import BELOW_ONE
from fem_flow.points.blue.curve import spread_order
from fem_flow.points.boundary.features import Features, features_of
from fem_flow.points.boundary.packing import EFFORT, packed
from fem_flow.points.boundary.relaxing import Track, relax, track_of, weights_in
from fem_flow.points.boundary.rim import Rim
from fem_flow.points.simplices import Simplices

CANDIDATES = (4_096, 10_000_000)  # the least, which cost next to nothing, and the most, which take about 1.5 GB
AREA_OF_HEXAGON = 3**0.5 / 2  # round a point of the closest packing, in squared spacings


class Tier(NamedTuple):
    """A track with the normals of its simplices, and candidates on it with the simplex of each."""

    track: Track
    normals: Floats
    places: Floats
    hosts: Ints


def spaced(rim: Rim, n: int, corner_angle: float | None, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """n points in the user's coordinates, and their normals. After the corners, every beginning is spread out."""
    rank = rim.facets.shape[1] - 1
    spacing = float(rim.sizes.sum() / n / (AREA_OF_HEXAGON if rank == 2 else 1)) ** (1 / rank)
    corners, corner_normals, creases, crease_normals = _features(rim, n, corner_angle)
    tiers = [_tier(*_on_facets(rim), rim.normals, EFFORT[rank].candidates * n, rng)]
    if len(creases):
        lengths = facet_sizes(rim.places, creases)
        count = int(EFFORT[1].candidates * min(lengths.sum() / spacing, n))
        on_creases = track_of(rim.places, creases), Simplices(rim.places[creases], lengths)
        tiers.insert(0, _tier(*on_creases, crease_normals, count, rng))

    candidates = [rim.places[corners], *(tier.places for tier in tiers)]
    chosen, radius = packed(candidates, n, spacing, rank, rng)
    places = np.concatenate([among[rows] for among, rows in zip(candidates, chosen, strict=True)])
    rows = np.split(np.arange(n), np.cumsum([len(rows) for rows in chosen[:-1]]))[1:]
    hosts = [tier.hosts[picked].astype(np.int64) for tier, picked in zip(tiers, chosen[1:], strict=True)]
    relax(places, list(zip((tier.track for tier in tiers), rows, hosts, strict=True)), radius)

    points, normals = [rim.vertices[corners[chosen[0]]]], [corner_normals[chosen[0]]]
    for tier, own, host in zip(tiers, rows, hosts, strict=True):
        around, weights = rim.vertices[tier.track.simplices[host]], weights_in(tier.track, host, places[own])
        points.append(around[:, 0] + np.einsum("nk,nkd->nd", weights, around - around[:, :1]))
        normals.append(tier.normals[host])
    order = spread_order(places)
    order = np.concatenate([np.arange(len(corners)), order[order >= len(corners)]])
    return np.concatenate(points)[order], np.concatenate(normals)[order]


def _features(rim: Rim, n: int, degrees: float | None) -> Features:
    if degrees is None:
        return Features(rim.facets[:0, 0], rim.normals[:0], rim.facets[:0], rim.normals[:0])
    features = features_of(rim, np.radians(degrees))
    if len(features.corners) > n:
        raise InputError(
            f"{len(features.corners):,} corners turn by more than {degrees:g}°, and they count towards n = {n:,}. "
            "Raise n or corner_angle."
        )
    return features


@once_per_body
def _on_facets(rim: Rim) -> tuple[Track, Simplices]:
    return track_of(rim.places, rim.facets), Simplices(rim.places[rim.facets], rim.sizes)


def _tier(track: Track, simplices: Simplices, normals: Floats, count: int, rng: np.random.Generator) -> Tier:
    """Candidates are stratified along the list of simplices. A lattice would pack some facets tighter than others."""
    count = int(np.clip(count, *CANDIDATES))
    steps, cube, places = np.arange(count), rng.random((count, len(track.ranks))), np.empty((count, 3))
    cube[:, 0] = np.minimum((steps + cube[:, 0]) / count, BELOW_ONE)
    return Tier(track, normals, places, simplices.place(cube, places))
