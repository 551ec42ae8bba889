"""Run every validation script, or every benchmark, each in a process of its own. Exits 1 if any fails."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

from support.study import VALIDATION

TOOLS = {"collect.py", "run_all.py"}


def scripts(benchmarks: bool) -> list[Path]:
    """The benchmarks, or else the other studies."""
    studies = [file for file in sorted(VALIDATION.glob("*.py")) if file.name not in TOOLS]
    return [file for file in studies if file.name.startswith("bench_") == benchmarks]


def run(script: Path) -> tuple[bool, float]:
    start = time.perf_counter()
    status = subprocess.run([sys.executable, script], cwd=VALIDATION.parent, check=False).returncode
    return status == 0, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmarks", action="store_true", help="run validation/bench_*.py instead")
    outcomes = {script.name: run(script) for script in scripts(parser.parse_args().benchmarks)}
    for name, (holds, seconds) in outcomes.items():
        print(f"{'holds' if holds else 'FAILS'} {seconds:5.0f} s  {name}")
    sys.exit(0 if outcomes and all(holds for holds, _ in outcomes.values()) else 1)
