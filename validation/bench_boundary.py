"""Points on a boundary.

Uniform points against trimesh's `sample_surface`, and blue noise against point-cloud-utils' Poisson disk sampler. Each
runs on one thread, on a surface that is already loaded. Ours also returns the normals.
"""

import os
from functools import partial

import numpy as np
import trimesh
from scipy.spatial import cKDTree
from support import old_peers
from support.study import MESHES, Study, cpu_seconds

import fem_flow as ff


def least_spacing(points: np.ndarray, area: float) -> float:
    return cKDTree(points).query(points, 2)[0][:, 1].min() / np.sqrt(2 * area / (np.sqrt(3) * len(points)))


os.environ["FEM_FLOW_THREADS"] = "1"
study = Study(__file__, __doc__, shape="bent_tube.geo")
UNIFORM_SIZES, BLUE_SIZES = ([10_000], []) if study.quick else ([10_000, 1_000_000], [2_000, 20_000])
solids = {file.name: ff.read_domain(file) for file in (study.shape, MESHES / "notched_block.geo")}
solids["torus"] = ff.Domain(trimesh.creation.torus(1, 0.35, major_sections=400, minor_sections=125))
uniform, blue = [], []
for name, solid in solids.items():
    surface = trimesh.Trimesh(*map(np.array, solid.given_boundary), process=False)
    about = {"surface": name, "faces": len(surface.faces)}
    for n in UNIFORM_SIZES:
        calls = partial(trimesh.sample.sample_surface, surface, n), partial(ff.sample_boundary, solid, n)
        theirs, ours = (1e9 * cpu_seconds(call) / n for call in calls)
        uniform.append(about | {"points": n, "trimesh (ns)": theirs, "ours (ns)": ours, "ratio": theirs / ours})
    for n in BLUE_SIZES:
        peer, seconds = old_peers.timed(old_peers.poisson_disk, np.array(surface.vertices), np.array(surface.faces), n)
        call = partial(ff.sample_boundary, solid, n, "blue-noise", 0)
        sets, theirs = (peer, call()[0]), 1e6 * seconds / len(peer)
        ours = 1e6 * cpu_seconds(call, 2, warm_up=False) / n
        spacings = dict(zip(("peer's δ", "our δ"), (least_spacing(p, surface.area) for p in sets), strict=True))
        blue.append(about | {"points": n, "peer (µs)": theirs, "ours (µs)": ours, "ratio": theirs / ours} | spacings)

study.table("Uniform points: processor time for each point, the least of three runs.", uniform)
study.table("Blue noise, likewise of two runs. δ is the least distance over that of a hexagonal packing.", blue)
for work, rows in (("Uniform points are", uniform), ("Blue noise is", blue)):
    least = min((row["ratio"] for row in rows), default=np.nan)
    study.claim(least >= 2, f"{work} at least twice as fast as the peer's in every case (least: {least:.1f})")
study.claim(
    all(row["our δ"] >= max(row["peer's δ"], 0.7) for row in blue), "Our δ is at least 0.7, and at least theirs"
)
study.finish()
