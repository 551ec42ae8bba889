"""Moving points through the maps, against SciPy's solve_ivp over scikit-fem's interpolator.

Problem: map one point, a hundred, and millions.
Method:  processor time on one thread. The peer integrates the same flow, slab by slab, as one system for all points,
         with the velocity of our stream function on the mid-slab mesh. Two threads are timed by the clock.
         The countries are every fourth of Natural Earth's at 1:110m (public domain), which come with pyogrio.
Result:  transport is at least 100 times as fast as the peer, and memory does not grow with the number of points.
"""

import os
import tracemalloc
from importlib.resources import files

import numpy as np
import pyogrio
import shapely
import skfem
from scipy.integrate import solve_ivp
from support.study import MESHES, Study, cpu_seconds, wall_seconds
from support.two_cores import SHARE_OF_ARITHMETIC, arithmetic_gain

import fem_flow as ff
from fem_flow.maps.flows.fields import ShownPotentialFlow

os.environ["FEM_FLOW_THREADS"] = "1"
study = Study(__file__, __doc__, shape="horseshoe.geo")
MANY = 2**14 if study.quick else 2**21
COUNTRIES = files("pyogrio") / "tests/fixtures/naturalearth_lowres/naturalearth_lowres.shp"


def peer(g: ff.Map):
    """A function that moves inner points by solve_ivp at its default tolerances."""
    (segment,), slabs = g.path.inner_segments, []
    for start, end in zip(segment.times[:-1], segment.times[1:], strict=True):
        basis = skfem.Basis(segment.mesh_at((start + end) / 2).to_skfem(), skfem.ElementTriP1())
        slabs.append((start, end, basis, ShownPotentialFlow(g).at((start + end) / 2).at_vertices["velocity"]))

    def move(points: np.ndarray) -> np.ndarray:
        for start, end, basis, velocity in slabs:
            rate = lambda t, x, basis=basis, v=velocity: (basis.probes(x.reshape(-1, 2).T) @ v).ravel()  # noqa: E731
            points = solve_ivp(rate, (start, end), points.ravel()).y[:, -1].reshape(-1, 2)
        return points

    return move


def deep_points(g: ff.Map, count: int) -> np.ndarray:
    """Points whose paths stay well inside, since the interpolator raises an error for any point off its mesh."""
    x = ff.sample(g.reference, 20 * count, rng=0)
    (segment,), clearance = g.path.inner_segments, np.full(len(x), np.inf)
    for step, frame in enumerate(g.trajectories(x)):
        rim = segment.positions[step][segment.topology.boundary_vertices] @ [1, 1j]
        clearance = np.minimum(clearance, abs(g.inner_frame.to_inner(frame) @ [1, 1j] - rim[:, None]).min(axis=0))
    return x[np.argsort(-clearance)[:count]]


domain, solid = ff.read_domain(study.shape).parts[0], ff.read_domain(MESHES / "bent_tube.geo")
maps = {
    "potential": ff.potential_map(domain),
    "potential, order 1": ff.potential_map(domain, order=1),
    "elastic": ff.elastic_map(domain),
    "elastic, box": ff.elastic_map(domain, reference="box") if domain.dim == 2 else None,
    "potential, bent_tube": ff.potential_map(solid),
    "elastic, bent_tube": ff.elastic_map(solid),
}
rows = {}
for name, g in ((name, g) for name, g in maps.items() if g):
    x = ff.sample(g.reference, MANY // (4 if name.startswith("potential") else 1), rng=0)
    some = x[: MANY // 8]
    y, row = g(some), {"map": name, "cells": len(g.inner_mesh.cells)}
    row["forward, M/s"] = len(x) / cpu_seconds(lambda g=g, x=x: g(x), 2, warm_up=False) / 1e6
    row["inverse, M/s"] = len(y) / cpu_seconds(lambda g=g, y=y: g.inverse(y), 1) / 1e6
    row["Jacobian, M/s"] = len(y) / cpu_seconds(lambda g=g, x=some: g.jacobian(x), 1) / 1e6
    row |= {f"{n} in µs": 1e6 * cpu_seconds(lambda g=g, x=x[:n]: g(x), 50) for n in (1, 100)}
    times = []
    for threads in "21" * (1 if study.quick else 7):  # in turn, so that both meet the same spells of a busy host
        os.environ["FEM_FLOW_THREADS"] = threads
        times.append(wall_seconds(lambda g=g, x=x: g(x), 1, warm_up=False))
    rows[name] = row | {"two threads": min(times[1::2]) / min(times[::2])}
study.table(
    f"On the {study.shape.stem} unless stated: millions of points a second on one thread, a call's time for 1 and "
    "100 points, and the gain from a second thread, by the least of seven runs each.",
    list(rows.values()),
)

g = maps["potential"]
x, figures = ff.sample(g.reference, 10**5 if study.quick else 10**7, rng=0), {}
os.environ["FEM_FLOW_THREADS"] = "2"
tracemalloc.start()
size = g(x).nbytes
figures["MB beyond input and output, for ten million points"] = extra = (
    tracemalloc.get_traced_memory()[1] - size
) / 1e6
tracemalloc.stop()
if domain.dim == 2:
    x, move = deep_points(g, 10 if study.quick else 300), peer(g)
    start = g.cone.forward(x / g.inner_frame.scale)
    theirs = len(x) / cpu_seconds(lambda: move(start), 1, warm_up=False)
    gap = np.median(np.linalg.norm(move(start) - g.inner_frame.to_inner(g(x)), axis=1))
    ratio = 1e6 * rows["potential"]["forward, M/s"] / theirs
    figures |= {"peer, points a second": theirs, "ratio": ratio, "median distance between the results, over size": gap}
    study.claim(ratio >= 100, f"Transport is at least 100 times as fast as solve_ivp ({ratio:,.0f})")
study.table("The potential map.", [{"figure": name, "value": value} for name, value in figures.items()])
study.claim(extra < 200, "Ten million points need under 200 MB beyond the input and output")
for name, least in {
    "elastic": 10 if domain.dim == 2 else 3,
    "elastic, bent_tube": 3,
    "potential, bent_tube": 0.4,
}.items():
    study.claim(rows[name]["forward, M/s"] >= least, f"The map '{name}' moves at least {least} million points a second")
os.environ["FEM_FLOW_THREADS"], speeds = "1", []
for outline in shapely.from_wkb(pyogrio.raw.read(str(COUNTRIES))[2])[:: 100 if study.quick else 4]:
    g = ff.potential_map(ff.Domain(max(shapely.get_parts(outline), key=shapely.area)))
    x = ff.sample(g.reference, MANY // 32, rng=0)
    speeds.append(len(x) / cpu_seconds(lambda g=g, x=x: g(x), 5) / 1e6)
study.claim(
    np.median(speeds) >= 1,
    "The flow onto a typical country moves a million points a second "
    f"(of {len(speeds)} mainlands, median: {np.median(speeds):.2f}, least: {min(speeds):.2f})",
)
gain = min(row["two threads"] for row in rows.values())
arithmetic = arithmetic_gain()
study.claim(
    gain >= SHARE_OF_ARITHMETIC * arithmetic,
    f"Two threads gain at least {SHARE_OF_ARITHMETIC:.0%} of what arithmetic does ({gain:.2f} of {arithmetic:.2f})",
)
study.finish()
