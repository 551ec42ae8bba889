"""Work in parallel on plain threads, which are safe beside both the caller's threads and fork."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from fem_flow.core.errors import InputError


def thread_count() -> int:
    """FEM_FLOW_THREADS if it is set, or else the number of cores that this process may use."""
    if setting := os.environ.get("FEM_FLOW_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"FEM_FLOW_THREADS must be a whole number of at least 1, not {setting!r}.")
        return int(setting)
    return os.process_cpu_count() or 1


def in_parallel[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, with results in order. Keep items short: Ctrl-C waits for those that have begun."""
    items = list(items)
    workers = min(len(items), thread_count())
    if workers <= 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def in_chunks[Result](work: Callable[[slice], Result], count: int, size: int = 16_384) -> list[Result]:
    """`work` on consecutive slices of range(count). The slices do not depend on the number of threads."""
    return in_parallel(work, (slice(start, min(start + size, count)) for start in range(0, count, size)))
