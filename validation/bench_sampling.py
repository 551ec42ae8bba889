"""Uniform and Sobol points.

Each sampler and its peer run on one thread, on a shape that is already loaded. The first call, which triangulates the
shape or builds its map, is timed apart.
"""

import os
import tracemalloc

import geopandas
import numpy as np
import shapely
import trimesh
from scipy.stats import qmc
from support.study import MESHES, Study, cpu_seconds, wall_seconds
from support.triangle_sampler import through_triangles

import fem_flow as ff


def coast(vertices: int) -> shapely.Polygon:
    """A star-shaped outline that is rough at every scale."""
    rng, waves = np.random.default_rng(0), np.arange(1, vertices // 2 + 1)
    ripple = np.fft.irfft(np.append(0, np.exp(2j * np.pi * rng.random(len(waves))) / waves**1.3))
    ring = np.exp(0.3 * ripple / ripple.std() + 2j * np.pi * np.arange(vertices) / vertices)
    return shapely.Polygon(np.column_stack([ring.real, ring.imag]))


os.environ["FEM_FLOW_THREADS"] = "1"
study = Study(__file__, __doc__, shape="horseshoe.geo")
MANY, PEER_COUNT, COAST_VERTICES = (2**16, 2_000, 20_000) if study.quick else (2**20, 100_000, 500_000)
STREAMED = (10**6, 3 * 10**6 if study.quick else 10**8)
plane, solid = ff.read_domain(study.shape), ff.read_domain(MESHES / "bent_tube.geo")
for example in (ff.read_domain(MESHES / "ell.geo"), ff.read_domain(MESHES / "notched_block.geo")):
    for method in ("uniform", "sobol"):
        ff.sample(example, 1000, method)  # loads the compiled code

from_ball = ff.elastic_map(plane)
cases = [
    (plane, "uniform"),
    (plane, "sobol"),
    (plane, "halton"),
    (solid, "uniform"),
    (solid, "sobol"),
    (from_ball, "sobol"),
]
rows = [
    {
        "shape": "polygon" if body is plane else "solid" if body is solid else "polygon, by a built map from the disc",
        "method": method,
        "first call (s)": wall_seconds(lambda b=body, m=method: ff.sample(b, 1000, m), 1, warm_up=False),
        "1 point (ms)": 1e3 * cpu_seconds(lambda b=body, m=method: ff.sample(b, 1, m), 20),
        "100 points (ms)": 1e3 * cpu_seconds(lambda b=body, m=method: ff.sample(b, 100, m), 20),
        "a million (ns each)": 1e9 * cpu_seconds(lambda b=body, m=method: ff.sample(b, MANY, m)) / MANY,
    }
    for body, method in cases
]
study.table(
    f"{study.shape.name} and bent_tube.geo, on one thread. Halton points reuse the map that Sobol's built.", rows
)

corners = plane.inner_frame.to_user(plane.inner_simplices.points)[plane.inner_simplices.cells]
series = geopandas.GeoSeries([shapely.union_all(shapely.polygons(corners))])
surface = trimesh.Trimesh(solid.inner_frame.to_user(solid.inner_boundary[0]), np.array(solid.inner_boundary[1]))


def triangulated() -> np.ndarray:
    return through_triangles(corners, qmc.Sobol(2).random(MANY))


peers = [
    ("uniform, polygon", 0, "geopandas sample_points", 100, lambda: series.sample_points(PEER_COUNT).get_coordinates()),
    ("Sobol, polygon", 1, "triangulation in NumPy", 1, triangulated),
    ("Sobol, from the disc", 5, "triangulation in NumPy", None, triangulated),
    ("uniform, solid", 3, "trimesh volume_mesh, embree", 20, lambda: trimesh.sample.volume_mesh(surface, PEER_COUNT)),
]
compared = []
for work, row, peer, goal, run in peers:
    count = len(run())
    theirs, ours = 1e9 * cpu_seconds(run, warm_up=False) / count, rows[row]["a million (ns each)"]
    compared.append({"work": work, "peer": peer, "peer (ns)": theirs, "ours (ns)": ours, "ratio": theirs / ours})
    if goal:
        study.claim(
            theirs >= goal * ours, f"{work}: the ratio to {peer} is at least {goal} (measured: {theirs / ours:.3g})"
        )
study.table(
    "Processor time for each point returned, the least of three runs. From the disc we claim no lead: our aim of twice "
    "the peer's speed is not met, since nearly all the time goes to evaluating the map.",
    compared,
)
study.claim(trimesh.ray.has_embree, "trimesh had embree")

outline = coast(COAST_VERTICES)
seconds = {
    method: cpu_seconds(lambda m=method: ff.sample(ff.Domain(outline), 1000, m), 2) for method in ("uniform", "halton")
}
study.table(
    f"1,000 points in an outline of {COAST_VERTICES:,} vertices, from a shapely polygon: `Domain` is included.",
    [{"method": method, "seconds": taken} for method, taken in seconds.items()],
)
study.claim(seconds["uniform"] <= 2, f"Uniform points in that outline take 2 s at most ({seconds['uniform']:.2f})")

peaks = {}
for n in STREAMED:
    tracemalloc.start()
    streamed = sum(map(len, ff.sample_chunks(plane, n)))
    peaks[streamed] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
study.table("Peak memory of `sample_chunks`, by tracemalloc.", [{"points": n, "MB": peak} for n, peak in peaks.items()])
study.claim(
    peaks[STREAMED[1]] <= 1.1 * peaks[STREAMED[0]],
    f"{STREAMED[1]:,} streamed points need no more memory than one million",
)
study.finish()
