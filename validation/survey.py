"""Survey designs: Halton sites through the map, beside BAS, GRTS and random sites.

Problem. Estimate the mean of a field over a region from 30 to 300 sites, each with the same inclusion probability.

Method. Regions and fields are drawn at random. A smooth field is a sum of waves about as long as the region, a patchy
one has waves six times shorter, and presence is where a smooth field is positive. The error is the root mean square
over fields and repeated designs. Spatial balance is the variance of the areas nearest to each site, in units of their
mean, which is 0 for a perfect design (Stevens and Olsen).
"""

from itertools import pairwise

import numpy as np
import shapely
from scipy.spatial import cKDTree
from scipy.stats import qmc
from shapely import affinity
from support.random_shapes import blob, holed, winding
from support.study import Study
from support.survey_designs import Grts, bas

import fem_flow as ff

study = Study(__file__, __doc__)
SIZES, FIELDS, WAVES, SEED = [30, 60, 120, 300], 8, 6, 2027
REGIONS_OF_A_KIND, REPEATS, EDGE_REPEATS, BLUE_REPEATS = (1, 10, 30, 1) if study.quick else (3, 24, 150, 5)
EDGE_SITES, BANDS = 60, [0, 0.05, 0.2, 0.5, 1]
OURS, PEERS = "Halton through the map", ["BAS", "GRTS", "random"]


def islands(rng: np.random.Generator) -> shapely.Geometry:
    sizes, places = rng.uniform(0.3, 1, 4), rng.uniform(-3, 3, (4, 2))
    pieces = (affinity.affine_transform(blob(rng), [s, 0, 0, s, *p]) for s, p in zip(sizes, places, strict=True))
    return shapely.union_all(list(pieces))


def elongated(rng: np.random.Generator) -> shapely.Geometry:
    return affinity.rotate(affinity.scale(blob(rng), 1, rng.uniform(0.2, 0.5)), rng.uniform(0, 180))


def rectangle(rng: np.random.Generator) -> shapely.Geometry:
    return shapely.box(0, 0, 1, rng.uniform(0.5, 1))


def even_points(polygon: shapely.Geometry, exponent: int) -> np.ndarray:
    """About 2^exponent of them, by none of the designs under test."""
    low, high = np.reshape(polygon.bounds, (2, 2))
    exponent += round(np.log2(np.prod(high - low) / polygon.area))
    points = low + (high - low) * qmc.Sobol(2, rng=0).random_base2(exponent)
    return points[shapely.contains_xy(polygon, *points.T)]


def random_fields(polygon: shapely.Geometry, rng: np.random.Generator):
    """A function from (n, 2) points to values (n, 3, FIELDS): smooth, patchy and presence."""
    reach = np.hypot(*np.ptp(np.reshape(polygon.bounds, (2, 2)), axis=0))
    waves = rng.normal(0, np.pi / reach, (2, 2, FIELDS, WAVES)) * np.reshape([1, 6], (2, 1, 1))
    phases = rng.uniform(0, 2 * np.pi, waves[0].size)

    def values(points: np.ndarray) -> np.ndarray:
        angles = (points @ waves.reshape(2, -1) + phases).astype(np.float32)
        fields = np.cos(angles).reshape(-1, 2, FIELDS, WAVES).sum(axis=3, dtype=float)
        return np.concatenate([fields, fields[:, :1] > 0], axis=1)

    return values


def designs_on(polygon: shapely.Geometry, rng: np.random.Generator) -> dict:
    """For each design, a function of the number of sites, and any frame of points that it chooses among."""
    domain, grts = ff.Domain(polygon), Grts(polygon)
    return {
        OURS: (lambda n: ff.sample(domain, n, "halton", rng=rng), None),
        "BAS": (lambda n: bas(polygon, n, rng), None),
        "GRTS": (lambda n: grts(n, rng), grts.frame),
        "random": (lambda n: ff.sample(domain, n, rng=rng), None),
    }


def measured(polygon: shapely.Geometry, rng: np.random.Generator) -> np.ndarray:
    """(designs, sizes, 4): the errors on the three kinds of field, then the balance."""
    fields, probes, dense = random_fields(polygon, rng), even_points(polygon, 13), even_points(polygon, 17)
    found = []
    for draw, frame in designs_on(polygon, rng).values():
        truth = fields(dense if frame is None else frame).mean(axis=0)
        for n in SIZES:
            samples = [draw(n) for _ in range(REPEATS)]
            errors = np.square([fields(sites).mean(axis=0) - truth for sites in samples]).mean(axis=(0, 2)) ** 0.5
            areas = [np.bincount(cKDTree(sites).query(probes)[1], minlength=n) for sites in samples[:3]]
            found.append([*errors, np.var(areas) / np.mean(areas) ** 2])
    return np.reshape(found, (-1, len(SIZES), 4))


def edge_shares(polygon: shapely.Geometry, method: str, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """For each design drawn, its share of sites over the share of area in each band, from the edge inwards."""

    def depths(points: np.ndarray) -> np.ndarray:
        return shapely.distance(polygon.boundary, shapely.points(points))

    domain, limits = ff.Domain(polygon), np.quantile(depths(even_points(polygon, 15)), BANDS[1:-1])
    bands = [np.searchsorted(limits, depths(ff.sample(domain, EDGE_SITES, method, rng=rng))) for _ in range(repeats)]
    areas = -np.diff([polygon.area, *shapely.area(shapely.buffer(polygon, -limits, quad_segs=32)), 0]) / polygon.area
    return np.array([np.bincount(band, minlength=len(areas)) for band in bands]) / EDGE_SITES / areas


rng = np.random.default_rng(SEED)
kinds = {"rounded": blob, "elongated": elongated, "with holes": holed, "winding": winding, "islands": islands}
regions = {
    name: [kind(rng) for _ in range(REGIONS_OF_A_KIND)] for name, kind in (kinds | {"rectangle": rectangle}).items()
}
shapely.prepare(list(regions.values()))
found = np.array([[measured(polygon, rng) for polygon in polygons] for polygons in regions.values()])
gains = found[:, :, 1:] / found[:, :, :1]  # (kinds, regions, peers, sizes, measures)
irregular = np.median(gains[: len(kinds)], axis=(0, 1))

study.table(
    f"Each peer's error over ours, at the median of {len(kinds) * REGIONS_OF_A_KIND} irregular regions. Above 1 wins.",
    [
        {"field": field, "sites": n} | dict(zip(PEERS, irregular[:, size, measure], strict=True))
        for measure, field in enumerate(["smooth", "patchy", "presence"])
        for size, n in enumerate(SIZES)
    ],
)
by_kind = np.median(gains, axis=(1, 3))
study.table(
    "The same by kind of region, at the median over the numbers of sites. A rectangle is its own bounding box, so "
    "there BAS rejects nothing and the map has nothing to gain.",
    [
        {"region": name}
        | {
            f"{peer}, {field}": row[p, m]
            for m, field in enumerate(["smooth", "patchy"])
            for p, peer in enumerate(PEERS[:2])
        }
        for name, row in zip(regions, by_kind, strict=True)
    ],
)
balance = np.median(found[: len(kinds), ..., 3], axis=(0, 1))
study.table(
    "Spatial balance, at the median of the irregular regions. Lower is better.",
    [{"sites": n} | dict(zip([OURS, *PEERS], balance[:, size], strict=True)) for size, n in enumerate(SIZES)],
)

firsts = [polygons[0] for polygons in regions.values()]
shares = {
    name: np.concatenate([edge_shares(polygon, method, repeats, rng) for polygon in firsts])
    for name, method, repeats in ((OURS, "halton", EDGE_REPEATS), ("blue noise", "blue-noise", BLUE_REPEATS))
}
inclusion = {name: drawn.mean(axis=0) for name, drawn in shares.items()}
noise = shares[OURS].std(axis=0) / np.sqrt(len(shares[OURS]))
names = [f"{outer:.0%} to {inner:.0%}" for outer, inner in pairwise(BANDS)]
study.table(
    f"Inclusion probability over its due, for {EDGE_SITES} sites, in bands of the area from the edge inwards.",
    [
        {"design": name} | dict(zip(names, row, strict=True))
        for name, row in (inclusion | {"standard error of ours": noise}).items()
    ],
)
with study.figure("sites", rows=2, columns=2) as panels:
    for axes, (name, (draw, _)) in zip(panels.flat, designs_on(firsts[2], rng).items(), strict=True):
        for ring in shapely.get_rings(shapely.get_parts(firsts[2])):
            axes.plot(*ring.xy, "k", lw=0.8)
        axes.plot(*draw(EDGE_SITES).T, "o", ms=4)
        axes.set(title=name, aspect="equal", xticks=[], yticks=[])

over_bas, over_grts, _ = np.median(gains[: len(kinds), ..., 0], axis=(0, 1, 3))
study.claim(over_bas >= 1.7, f"On smooth fields the median error is at least 1.7 times below BAS's ({over_bas:.2f})")
study.claim(over_grts >= 1.2, f"It is at least 1.2 times below that of GRTS ({over_grts:.2f})")
study.claim(balance.mean(axis=1).argmin() == 0, "Over all the sizes, spatial balance is the best of the four")
study.claim(
    (abs(inclusion[OURS] - 1) <= 4 * noise).all(), "Inclusion is even up to the edge, within four standard errors"
)
study.claim(inclusion["blue noise"][0] <= 0.5, "Blue noise gives the outermost band less than half of its due")
study.finish()
