"""The main job on shapes of real sizes.

Problem: build the flow onto a country, and run the whole job on a country, an archipelago and a detailed solid.
Method:  seeded fractal coasts and a limbed solid, by elapsed time on all the cores. Each job is a new process. Its
         memory is that of the largest process. The first run on a solid starts from an empty cache of kernels.
Result:  a country's flow is built within a second, and its job takes a few. The larger jobs are set beside their aims.
"""

import os
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import shapely
import trimesh
from shapely.affinity import scale, translate
from support.processes import FEM_FLOW, measured
from support.random_shapes import fractal_coast
from support.study import MESHES, Study, wall_seconds

import fem_flow as ff

study = Study(__file__, __doc__)


def archipelago(count: int, vertices: int) -> shapely.MultiPolygon:
    """Islands whose areas fall as the square of their rank, with detail in proportion to their size."""
    islands = []
    for rank in range(1, count + 1):
        coast = fractal_coast(max(vertices // rank, 12), rank)
        size = 1 / rank / np.ptp(np.reshape(coast.bounds, (2, 2)), axis=0).max()
        place = (
            (0, 0) if rank == 1 else 0.8 * np.array(divmod(rank, 20)) / 4 + [1.2, 0] if rank > 5 else (-1.5, rank - 3)
        )
        islands.append(translate(scale(coast, size, size, origin=(0, 0)), *place))
    return shapely.union_all(islands)


def limbed(subdivisions: int) -> trimesh.Trimesh:
    """A long body with five limbs, such as a scanned animal has."""
    sphere = trimesh.creation.icosphere(subdivisions)
    limbs = np.array([[0.5, 0.3, -0.8], [0.5, -0.3, -0.8], [-0.5, 0.3, -0.8], [-0.5, -0.3, -0.8], [0.8, 0, 0.6]])
    radii = 1 + np.exp(60 * (sphere.vertices @ (limbs / np.linalg.norm(limbs, axis=1)[:, None]).T - 1)).sum(axis=1)
    return trimesh.Trimesh(sphere.vertices * radii[:, None] * [1.5, 0.7, 0.8], sphere.faces)


def job(name: str, file: object, aim: str) -> dict:
    seconds, megabytes = measured(*FEM_FLOW, "run", file, "-o", "out", "--seed", 0, "-q")
    written = sum(each.stat().st_size for each in Path("out").rglob("*")) / 1e6
    return {"fem-flow run on": name, "seconds": seconds, "peak MB": round(megabytes), "MB written": written, "aim": aim}


coasts = [fractal_coast(60, seed) for seed in range(1 if study.quick else 9)]
build = np.median([wall_seconds(lambda coast=coast: ff.potential_map(ff.Domain(coast)), 1) for coast in coasts])
study.claim(build <= 1, f"The flow onto a coast of 60 vertices is built in 1 s, meshing included (median: {build:.2f})")

with tempfile.TemporaryDirectory() as folder, chdir(folder):
    Path("country.wkt").write_text(archipelago(3, 70).wkt)
    Path("islands.wkt").write_text(archipelago(300, 2_000).wkt)
    limbed(5).export("solid.stl")
    job("", "country.wkt", "")  # compiles what is not yet cached
    rows = [job("a country of 3 parts", "country.wkt", "6 s")]
    if not study.quick:
        job("", MESHES / "notched_block.geo", "")
        rows.append(job("a country of 300 islands", "islands.wkt", "20 s, 60 MB written"))
        rows.append(job("a limbed solid of 20,480 faces", "solid.stl", "15 s"))
        limbed(6).export("solid.stl")
        rows.append(job("the same in 81,920 faces", "solid.stl", "90 s, 2,000 MB"))
        rows.append(job("notched_block.geo", MESHES / "notched_block.geo", ""))
        os.environ["NUMBA_CACHE_DIR"] = str(Path("kernels").resolve())
        rows.append(job("the same, for the first time ever", MESHES / "notched_block.geo", "9 s more"))
study.table("The whole job, once each. Only the first row's aim is claimed.", rows)
study.claim(rows[0]["seconds"] <= 6, f"The job on a country takes 6 s at most ({rows[0]['seconds']:.1f})")
study.finish()
