"""Run every validation script, or every benchmark, each in a process of its own. Exits 1 if any fails."""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from study import VALIDATION

MAKES_A_STUDY = re.compile(r"^from study import [^\n]*\bStudy\b", re.MULTILINE)


def scripts(folder: Path) -> list[Path]:
    """The studies in a folder: the scripts that make a report."""
    return [file for file in sorted(folder.glob("*.py")) if MAKES_A_STUDY.search(file.read_text(encoding="utf-8"))]


def run(script: Path) -> tuple[bool, float]:
    start = time.perf_counter()
    status = subprocess.run([sys.executable, script], cwd=VALIDATION.parent, check=False).returncode
    return status == 0, time.perf_counter() - start


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmarks", action="store_true", help="run validation/benchmarks/ instead")
    folder = VALIDATION / "benchmarks" if parser.parse_args().benchmarks else VALIDATION
    outcomes = {script.name: run(script) for script in scripts(folder)}
    for name, (holds, seconds) in outcomes.items():
        print(f"{'holds' if holds else 'FAILS'} {seconds:5.0f} s  {name}")
    sys.exit(0 if outcomes and all(holds for holds, _ in outcomes.values()) else 1)
