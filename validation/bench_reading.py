"""Reading large files.

Problem: a part of a thousand faces, or a survey of half a million rows, must not keep a user waiting.
Method: write each file, and time `read_domain` on it in a process that has read a small file of the same kind.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir

import numpy as np
import trimesh
from support.study import Study

import fem_flow as ff

MOST_SECONDS = 30
PLATE = """
import sys, gmsh
name, side = sys.argv[1], int(sys.argv[2])
gmsh.initialize()
cad = gmsh.model.occ
corners = [cad.addPoint(4 * side * x, 4 * side * y, 0) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]]
rim = [cad.addLine(corners[k - 1], corners[k]) for k in range(4)]
bores = [[cad.addCircle(4 * i + 2, 4 * j + 2, 0, 1)] for i in range(side) for j in range(side)]
cad.extrude([(2, cad.addPlaneSurface([cad.addCurveLoop(curves) for curves in [rim, *bores]]))], 0, 0, 3)
cad.synchronize()
gmsh.write(name)
"""


def perforated_plate(side):
    """A STEP solid with side² bores."""
    subprocess.run([sys.executable, "-c", PLATE, f"plate{side}.step", str(side)], check=True, capture_output=True)
    return f"plate{side}.step", f"{side**2 + 6:,} faces", 3 * side**2 * (16 - np.pi)


def ball(suffix, refinements):
    surface = trimesh.creation.icosphere(refinements)
    surface.export(name := f"ball{refinements}{suffix}")
    return name, f"{len(surface.faces):,} triangles", surface.volume


def ring(count):
    angles = 2 * np.pi * np.arange(count) / count
    np.savetxt(name := f"ring{count}.csv", np.column_stack([np.cos(angles), np.sin(angles)]), delimiter=",")
    return name, f"{count:,} rows", count / 2 * np.sin(2 * np.pi / count)


def timed(small, large):
    ff.read_domain(small[0])
    name, size, volume = large
    began = time.perf_counter()
    domain = ff.read_domain(name)
    seconds = time.perf_counter() - began
    facts = {"facets": len(domain.given_boundary[1]), "volume error": abs(domain.volume / volume - 1)}
    return {"format": name.rpartition(".")[2].upper(), "size": size, **facts, "seconds": seconds}


if __name__ == "__main__":
    study = Study(__file__, __doc__)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        rows = [timed(perforated_plate(1), perforated_plate(4 if study.quick else 32))]
        rows += [timed(ball(suffix, 1), ball(suffix, 2 if study.quick else 6)) for suffix in (".stl", ".obj", ".ply")]
        rows.append(timed(ring(10), ring(1000 if study.quick else 500_000)))
    study.table("Elapsed time from the file to a checked domain. The error is against the closed form.", rows)
    study.claim(rows[0]["seconds"] < MOST_SECONDS, f"A STEP solid of 1,000 faces is read in under {MOST_SECONDS} s")
    study.claim(all(row["volume error"] < 1e-3 for row in rows), "Each volume is within 0.1%")
    study.finish()
