"""Building the maps, against libigl's SLIM and against the number of cells.

Problem: embed a given mesh of 5,000 cells in the disk, and build maps on 2,000 to 200,000 cells.
Method:  processor time on one thread. SLIM minimises the symmetric Dirichlet energy for 50 iterations from Tutte's
         embedding, with the boundary held on the circle by arc length. Memory is the peak of a fresh process, less its
         peak after a small build.
Result:  the exact map takes under half of SLIM's time, and time and memory are close to linear.
"""

import os
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import igl
import numpy as np
from support.study import MESHES, Study, cpu_seconds, rate

import fem_flow as ff
from fem_flow.embedding.elasticity.energy import Strain
from fem_flow.geometry.mesh.cut import slit_holes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.refine import without_boundary_chords

os.environ |= {"FEM_FLOW_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "IGL_NUM_THREADS": "1"}
SIZES = (2_000, 20_000, 200_000)
QUICK_SIZES = (500, 2_000, 4_000)


def slim(mesh: Mesh) -> np.ndarray:
    vertices, faces = np.asfortranarray(np.pad(mesh.points, ((0, 0), (0, 1)))), mesh.cells
    loop = igl.boundary_loop(faces)
    circle = igl.map_vertices_to_circle(vertices, loop.astype(np.int32)) * np.sqrt(mesh.volume / np.pi)
    start = igl.harmonic(vertices, faces, loop, circle, 1)
    data = igl.slim_precompute(
        vertices,
        np.asfortranarray(faces, np.int32),
        np.asfortranarray(start),
        igl.MappingEnergyType.SYMMETRIC_DIRICHLET,
        loop.astype(np.int32),
        np.asfortranarray(circle),
    )
    return np.ascontiguousarray(igl.slim_solve(data, 50))


def build(kind: str, shape: Path, cells: int) -> dict:
    domain = ff.read_domain(shape).parts[0]
    getattr(ff, kind)(domain, 200)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    g = getattr(ff, kind)(domain, cells)
    row = {"map": kind, "cells": len(g.inner_mesh.cells), "L": g.lipschitz, "seconds": time.perf_counter() - start}
    return row | {"MB": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3}


if __name__ == "__main__":
    study = Study(__file__, __doc__, shape="horseshoe.geo")
    rows = []
    for kind in ("elastic_map", "potential_map"):
        for cells in QUICK_SIZES if study.quick else SIZES:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                rows.append(fresh.submit(build, kind, study.shape, cells).result())
        counts, seconds, memory = ([row[name] for row in rows[-3:]] for name in ("cells", "seconds", "MB"))
        slopes = rate(counts, seconds), rate(counts[1:], memory[1:])
        study.claim(max(slopes) <= 1.2, f"{kind}: time and memory grow as cells^{slopes[0]:.2f} and ^{slopes[1]:.2f}")
    study.table(f"Builds on the {study.shape.stem}, meshing included, in elapsed time.", rows)

    rows = []
    for file in dict.fromkeys([study.shape, MESHES / "star.geo", MESHES / "spiral.geo"]):
        given = ff.Domain(ff.read_domain(file).parts[0].mesh(500 if study.quick else 5_000))
        mesh, results = without_boundary_chords(slit_holes(given.inner_mesh())), []
        theirs = cpu_seconds(lambda mesh=mesh, kept=results: kept.append(slim(mesh)), 1, warm_up=False)
        state = Strain.of(mesh, results[0])
        ours = cpu_seconds(lambda d=given, kept=results: kept.append(ff.elastic_map(d).lipschitz), 2)
        row = {"shape": file.stem, "cells": len(mesh.cells), "ours, s": ours, "SLIM, s": theirs, "ratio": theirs / ours}
        errors = abs(mesh.moved(results[0]).volumes / mesh.volumes - 1)
        rows.append(row | {"our L": results[-1], "SLIM's L": 1 / state.sigma.min(), "its area error": errors.max()})
    study.table("On a given mesh. SLIM's area error is that of its worst cell, as a share; ours has none.", rows)
    least = min(row["ratio"] for row in rows)
    study.claim(least >= 2, f"The elastic map is built at least twice as fast as SLIM runs (least: {least:.2f})")
    study.finish()
