"""Run every study, or every benchmark, each in a process of its own, and sum them up. Exits 1 if any fails."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from support.study import FAILS, HOLDS, VALIDATION, is_benchmark, results_of

TOOLS = {"collect.py", "run_all.py"}


@dataclass(frozen=True)
class Outcome:
    name: str
    passed: bool
    seconds: float
    held: int
    failures: list[str]
    plots: int

    def __str__(self) -> str:
        return f"{'ok   ' if self.passed else 'FAILS'} {self.name:<25}{self.seconds:4.0f} s"


def scripts(benchmarks: bool) -> list[Path]:
    """The benchmarks, or else the other studies."""
    studies = [file for file in sorted(VALIDATION.glob("*.py")) if file.name not in TOOLS]
    return [file for file in studies if is_benchmark(file) == benchmarks]


def run(script: Path, quick: bool) -> Outcome:
    folder = results_of(script, quick)
    report = folder / "report.md"
    report.unlink(missing_ok=True)  # the script may break before it makes its Study
    start = time.perf_counter()
    status = subprocess.run([sys.executable, script, *["--quick"] * quick], cwd=VALIDATION.parent).returncode
    seconds = time.perf_counter() - start
    if not report.exists():
        return Outcome(script.stem, False, seconds, 0, [f"It broke off with status {status}; see its error above."], 0)
    lines = report.read_text(encoding="utf-8").splitlines()
    held = sum(line.startswith(HOLDS) for line in lines)
    failures = [line.removeprefix(FAILS) for line in lines if line.startswith(FAILS)]
    return Outcome(script.stem, status == 0, seconds, held, failures, len(list(folder.glob("*.png"))))


def summary(outcomes: list[Outcome], folder: Path) -> str:
    """The scripts in two columns, so that they fit one screen, then whatever failed and where the plots are."""
    half = (len(outcomes) + 1) // 2
    table = ["    ".join(map(str, outcomes[row::half])) for row in range(half)]
    failures = [f"{outcome.name}: {failure}" for outcome in outcomes for failure in outcome.failures]
    totals = (
        f"{sum(outcome.passed for outcome in outcomes)} of {len(outcomes)} scripts pass, and "
        f"{sum(outcome.held for outcome in outcomes)} claims hold, in {sum(o.seconds for o in outcomes):.0f} s."
    )
    plots = (
        f"The reports and {sum(outcome.plots for outcome in outcomes)} plots are in {folder}{os.sep}<script>{os.sep}."
    )
    return "\n".join([*table, "", *failures, totals, plots])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benchmarks", action="store_true", help="run validation/bench_*.py instead")
    parser.add_argument("--quick", action="store_true", help="take small sizes, to check that the scripts work")
    options = parser.parse_args()
    chosen = scripts(options.benchmarks)
    outcomes = [run(script, options.quick) for script in chosen]
    print(summary(outcomes, results_of(chosen[0], options.quick).parent.relative_to(VALIDATION.parent)))
    sys.exit(0 if all(outcome.passed for outcome in outcomes) else 1)
