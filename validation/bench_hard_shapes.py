"""Meshes and elastic maps of detailed outlines and narrow necks, and the speed of the inverse and the Jacobian.

Problem: mesh an outline of 100,000 vertices, map onto a coast with fjords and through narrow corridors, and go back.
Method:  seeded fractal coasts, in elapsed time with gmsh's child process. Speeds are in processor time on one thread.
Result:  each build takes under 15 s, the stretch follows the neck, and the inverse and the Jacobian keep up.
"""

import os
import time
from functools import partial

from support.necks import dumbbell, forced_stretch
from support.random_shapes import fjord_coast, fractal_coast
from support.study import MESHES, Study, cpu_seconds, rate

import fem_flow as ff

study = Study(__file__, __doc__)
ff.elastic_map(ff.Domain(dumbbell(0.02, 1, 0.5)), 300)  # starts gmsh and loads the kernels

rows = []
for vertices in (500, 2_000) if study.quick else (10_000, 30_000, 100_000):
    coast, start = fractal_coast(vertices), time.perf_counter()
    mesh = ff.Domain(coast).mesh()
    seconds = time.perf_counter() - start
    rows.append(
        {"vertices": vertices, "cells": len(mesh.cells), "least quality": mesh.quality.min(), "seconds": seconds}
    )
study.table("Meshing a fractal coast. A cell's quality is its mean ratio, which is 1 if it is regular.", rows)
slope = rate([row["vertices"] for row in rows], [row["seconds"] for row in rows])
study.claim(seconds <= 15, f"An outline of {vertices:,} vertices is meshed in 15 s ({seconds:.1f})")
study.claim(slope <= 1.2, f"The time grows as vertices^{slope:.2f}")

rows = []
shapes = {f"{count} fjords": fjord_coast(count) for count in ((8,) if study.quick else (50, 150))}
shapes |= {
    f"corridor {width} wide": dumbbell(width, 3, 0.3) for width in ((0.02,) if study.quick else (0.02, 0.005, 0.001))
}
for name, shape in shapes.items():
    start = time.perf_counter()
    g = ff.elastic_map(ff.Domain(shape))
    row = {"shape": name, "vertices": len(shape.exterior.coords) - 1, "cells": len(g.inner_mesh.cells)}
    row |= {"L": g.lipschitz, "seconds": time.perf_counter() - start}
    rows.append(row | {"least L": forced_stretch(shape) if "corridor" in name else None, "route": g.route})
study.table("The elastic map, meshing included. The least L is what the corridor forces on any map.", rows)
slowest = max(row["seconds"] for row in rows)
study.claim(slowest <= 15, f"Each map is built in 15 s (slowest: {slowest:.1f})")
study.claim(all("tree layout" not in row["route"] for row in rows), "None needs the tree layout")

os.environ["FEM_FLOW_THREADS"] = "1"
rows = []
for name in ("horseshoe",) if study.quick else ("horseshoe", "bent_tube"):
    g = ff.elastic_map(ff.read_domain(MESHES / f"{name}.geo"))
    x = ff.sample(g.reference, 2**14 if study.quick else 2**19, rng=0)
    forward, inverse, jacobian = (
        cpu_seconds(partial(*call), 5) for call in ((g, x), (g.inverse, g(x)), (g.jacobian, x))
    )
    row = {"shape": name, "forward, M/s": len(x) / forward / 1e6}
    rows.append(row | {"inverse": forward / inverse, "Jacobian": forward / jacobian})
study.table("From the ball: millions of points a second, and the other two speeds as shares of that.", rows)
for name, least in (("inverse", 1 / 2), ("Jacobian", 1 / 3)):
    share = min(row[name] for row in rows)
    study.claim(share >= least, f"The {name} has at least {least:.2f} of the forward speed ({share:.2f})")
study.finish()
