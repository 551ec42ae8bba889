"""Blue noise.

Quality beside time, against SciPy's dart throwing and point-cloud-utils' Lloyd relaxation in the unit square. Then
time and memory up to a million points, each run in a process of its own.
"""

import multiprocessing
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from support import old_peers
from support.study import Study, rate

import fem_flow as ff

N, SIZES = 16_000, [10_000, 100_000, 1_000_000]
SQUARE, TORUS = ff.Box([0, 0], [1, 1]), ff.Torus(2)


def judged(make: Callable[[], np.ndarray], body: ff.Box | ff.Torus, repeats: int) -> dict[str, float]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        points = make()
        times.append(time.process_time() - start)
    return quality(points, min(times), body)


def quality(points: np.ndarray, seconds: float, body: ff.Box | ff.Torus) -> dict[str, float]:
    measured = ff.spectrum(points, body)
    return {
        "µs a point": 1e6 * seconds / len(points),
        "δ": ff.least_spacing(points, body),
        "P_low": measured.low_power,
        "ν_eff": measured.effective_nyquist,
        "Q6": ff.bond_order(points, body),
    }


def timed(shape: Path | None, n: int, threads: int) -> tuple[float, float]:
    """Seconds, and the peak of the process's memory in MB."""
    os.environ["FEM_FLOW_THREADS"] = str(threads)
    body = ff.read_domain(shape) if shape else TORUS
    ff.sample(body, 1000, "blue-noise")
    start = time.perf_counter()
    ff.sample(body, n, "blue-noise", rng=0)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def compare(study: Study) -> None:
    from scipy.stats import qmc

    os.environ["FEM_FLOW_THREADS"] = "1"
    found = {
        "ours, torus": judged(lambda: ff.sample(TORUS, N, "blue-noise", rng=0), TORUS, 4),
        "ours, square": judged(lambda: ff.sample(SQUARE, N, "blue-noise", rng=0), SQUARE, 4),
        "SciPy PoissonDisk": judged(lambda: qmc.PoissonDisk(2, radius=0.8 / N**0.5, rng=0).fill_space(), SQUARE, 1),
    }
    goals = [("ours, torus", "SciPy PoissonDisk", 40)]
    if not study.quick:
        found["point-cloud-utils Lloyd"] = quality(*old_peers.timed(old_peers.lloyd, N, repeats=3), SQUARE)
        goals.append(("ours, square", "point-cloud-utils Lloyd", 4))
    study.table(
        f"About {N:,} points, by processor time. Larger δ and ν_eff and smaller P_low are better; Q6 above 0.6 looks "
        "regular.",
        [{"sampler": name} | row for name, row in found.items()],
    )
    for ours, peer, goal in goals:
        ratio = found[peer]["µs a point"] / found[ours]["µs a point"]
        study.claim(ratio >= goal, f"At least {goal} times as fast as {peer} (measured: {ratio:.1f})")
    ff.write_spectrum_picture(study.file("spectrum.png"), ff.sample(TORUS, N, "blue-noise", rng=0))


def scale(study: Study, run: Callable[..., tuple[float, float]]) -> None:
    from support.two_cores import SHARE_OF_ARITHMETIC, arithmetic_seconds  # not where memory is measured

    def fastest(*case: object) -> tuple[float, float]:
        return min(run(*case) for _ in range(3))

    rows = []
    for name, shape in (("torus", None), (study.shape.name, study.shape)):
        seconds, memory = zip(*(fastest(shape, n, 2) for n in SIZES), strict=True)
        # The host's other load comes and goes, so the four timings take turns.
        turns = [[(run(shape, SIZES[-1], t)[0], arithmetic_seconds(t)) for t in (1, 2)] for _ in range(3)]
        gain, possible = np.divide(*np.min(turns, axis=0))
        times = {f"{n:,} points (s)": taken for n, taken in zip(SIZES, seconds, strict=True)}
        rows.append(
            {"body": name}
            | times
            | {"peak (MB)": memory[-1], "two threads over one": gain, "arithmetic, likewise": possible}
        )
        order = rate(SIZES, seconds)
        study.claim(order <= 1.1, f"{name}: time is linear in n (exponent {order:.2f})")
        study.claim(seconds[-1] <= 6 and memory[-1] < 500, f"{name}: a million points take about 5 s and under 500 MB")
        study.claim(
            gain >= SHARE_OF_ARITHMETIC * possible,
            f"{name}: two threads gain {SHARE_OF_ARITHMETIC:.0%} of what pure arithmetic does ({gain / possible:.0%})",
        )
    study.table(
        "Elapsed time on two threads, the least of three processes. The last three columns are for a million points, "
        "interpreter included.",
        rows,
    )


if __name__ == "__main__":
    report = Study(__file__, __doc__, shape="horseshoe.geo")
    if report.quick:
        N, SIZES = 1_000, [2_000, 8_000]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=None if report.quick else 1) as pool:
        scale(report, lambda *case: pool.apply(timed, case))
    compare(report)
    report.finish()
