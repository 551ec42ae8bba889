"""What a second thread can gain on this machine, against which a claim about threads is judged.

Cores that share a host or a physical core give even pure arithmetic less than twice the speed.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import numba

STEPS = 100_000_000  # about a fifth of a second
SHARE_OF_ARITHMETIC = 0.85  # of the loop's gain, which work that is claimed to be parallel must reach


@numba.njit(nogil=True)
def _logistic_orbits(steps: int) -> float:
    """Four independent orbits keep the arithmetic units busy, and touch no memory."""
    a, b, c, d = 0.1, 0.2, 0.3, 0.4
    for _ in range(steps):
        a, b, c, d = 3.9 * a * (1 - a), 3.9 * b * (1 - b), 3.9 * c * (1 - c), 3.9 * d * (1 - d)
    return a + b + c + d


def arithmetic_seconds(threads: int) -> float:
    """The elapsed time of a fixed amount of arithmetic, shared among the threads."""
    _logistic_orbits(1)
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        list(pool.map(_logistic_orbits, [STEPS // threads] * threads))
        return time.perf_counter() - start


def arithmetic_gain(repeats: int = 5) -> float:
    """The least time on one thread over the least on two, timed in turn."""
    alone, shared = zip(*((arithmetic_seconds(1), arithmetic_seconds(2)) for _ in range(repeats)), strict=True)
    return min(alone) / min(shared)
