"""The ball walk in polygons and solids, beside NumPy with shapely.

The peer moves 256 chains at once with NumPy and tests them against a prepared shapely polygon. It keeps no draws.
fem_flow runs four chains through its public call. Both take steps of a tenth of the side of a square of equal area.
"""

import os
import tracemalloc
from unittest import mock

import numba
import numpy as np
import shapely
from support.study import MESHES, Study, cpu_seconds, wall_seconds
from support.two_cores import SHARE_OF_ARITHMETIC, arithmetic_gain

import fem_flow as ff
from fem_flow.walks.engine import forecast, lookahead

study = Study(__file__, __doc__, shape="spiral.geo")
STEPS = 400_000 if study.quick else 4_000_000


def numpy_walk(polygon, starts, radius, steps):
    rng, x = np.random.default_rng(0), starts
    for _ in range(steps):
        length, angle = radius * np.sqrt(rng.random(len(x))), rng.uniform(0, 2 * np.pi, len(x))
        y = x + length[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
        x = np.where(shapely.contains_xy(polygon, y[:, 0], y[:, 1])[:, None], y, x)


def steps_a_second(walk, body, steps, clock=cpu_seconds, **options):
    return steps / clock(lambda: walk(body, 1000, thin=steps // 4000, warmup=0, rng=0, **options))


def coastline(count):
    """A ring that is rough at every scale."""
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, count, endpoint=False)
    waves = np.fft.irfft(np.exp(2j * np.pi * rng.random(count // 2 + 1)) / np.arange(1, count // 2 + 2) ** 1.5)
    return ff.Domain(np.exp(0.3 * waves / waves.std())[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


os.environ["FEM_FLOW_THREADS"] = "1"
files = dict.fromkeys([MESHES / "ell.geo", study.shape, MESHES / "bent_tube.geo"])
domains = {file.stem: ff.read_domain(file) for file in files} | {"coastline": coastline(50_000)}
rows = []
for name, domain in domains.items():
    radius, (vertices, facets) = 0.1 * domain.inner_frame.scale, domain.inner_boundary
    row = {"shape": name, "facets": len(facets)}
    row["ball walk"] = steps_a_second(ff.ball_walk, domain, STEPS, radius=radius)
    if domain.dim == 2:
        polygon = shapely.build_area(shapely.multilinestrings(vertices[facets]))
        shapely.prepare(polygon)
        starts = domain.inner_frame.to_inner(ff.sample(domain, 256, rng=0))
        row["NumPy and shapely"] = 256 * 500 / cpu_seconds(lambda p=polygon, x=starts: numpy_walk(p, x, 0.1, 500))
        row["ratio"] = row["ball walk"] / row["NumPy and shapely"]
    rows.append(row | {"hit-and-run": steps_a_second(ff.hit_and_run, domain, STEPS // 40)})
study.table("Steps per processor second on one thread, with a radius of a tenth of the shape's size.", rows)

domain, options = domains[study.shape.stem], {"radius": 0.5, "start": [0, 0]}
compiled, vectorised = numba.njit(lambda p: p[0] ** 2 + p[1] ** 2 < 1), lambda p: p[:, 0] ** 2 + p[:, 1] ** 2 < 1
foreseen = steps_a_second(ff.ball_walk, vectorised, STEPS // 4, **options)
with mock.patch.object(forecast, "SIDES", {}):
    blind = steps_a_second(ff.ball_walk, vectorised, STEPS // 20, **options)
    with mock.patch.object(lookahead, "MAX_NUMBERS", 1):
        stepwise = steps_a_second(ff.ball_walk, vectorised, STEPS // 100, **options)
cases = {
    "compiled membership of a disc, steps a second": steps_a_second(ff.ball_walk, compiled, STEPS, **options),
    "NumPy membership of a disc, steps a second": foreseen,
    "the same, looking ahead with no forecast": blind,
    "the same, one step at a time": stepwise,
    "100 draws with tuning, milliseconds": 1e3 * wall_seconds(lambda: ff.ball_walk(domain, 100, rng=0)),
}
tracemalloc.start()
kept = ff.ball_walk(domain, 250_000, thin=10, rng=0).draws.nbytes
cases["peak memory over that of a million kept draws"] = memory = tracemalloc.get_traced_memory()[1] / kept
tracemalloc.stop()
speeds = []
for threads in "12":
    os.environ["FEM_FLOW_THREADS"] = threads
    speeds.append(steps_a_second(ff.ball_walk, domain, 10 * STEPS, wall_seconds, radius=0.1 * domain.inner_frame.scale))
cases["two threads over one, in elapsed time"] = scaling = speeds[1] / speeds[0]
cases["the same for pure arithmetic"] = arithmetic = arithmetic_gain(1 if study.quick else 5)
study.table(
    f"The ball walk with four chains, in the {study.shape.stem} unless stated.",
    [{"case": case, "figure": figure} for case, figure in cases.items()],
)

worst = min(row["ratio"] for row in rows if "ratio" in row)
study.claim(worst >= 8, f"The ball walk is at least 8 times as fast as NumPy with shapely (least: {worst:.1f}×)")
study.claim(
    blind >= 2 * stepwise and foreseen >= 2 * blind,
    f"Looking ahead ({blind / stepwise:.1f}×) and its forecast ({foreseen / blind:.1f}×) each double the speed",
)
study.claim(
    scaling >= SHARE_OF_ARITHMETIC * arithmetic,
    f"Two threads gain at least {SHARE_OF_ARITHMETIC:.0%} of what arithmetic does ({scaling / arithmetic:.0%})",
)
study.claim(memory <= 1.1, "Memory is that of the kept draws")
study.finish()
