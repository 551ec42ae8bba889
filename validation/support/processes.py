"""Commands as a user runs them, each in a process of its own."""

import os
import subprocess
import sys
import time

FEM_FLOW = [sys.executable, "-m", "fem_flow"]


def measured(*command):
    """Elapsed seconds, and the peak resident megabytes of the largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"This failed: {command}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
