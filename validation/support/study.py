"""What every validation and benchmark script shares: tables, figures, claims and a verdict.

    study = Study(__file__, __doc__, shape="horseshoe.geo")
    study.table("What was measured, and how.", [{"cells": 128, "error": 2.1e-3}])
    with study.figure("error") as axes:
        axes.loglog(sizes, errors)
    study.claim(rate > 1.9, f"The error falls at second order (measured: {rate:.2f})")
    study.finish()

A script's results go to validation/results/<its name>/, from where collect.py gathers them into the docs.

With `--quick`, `study.quick` is true and the script takes sizes that run in a few seconds. Its claims must still hold,
except a benchmark's: a short run on a busy machine says nothing about speed. The results go to results/quick/.
"""

import argparse
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

VALIDATION = Path(__file__).resolve().parents[1]
MESHES = VALIDATION.parent / "meshes"
RESULTS = VALIDATION / "results"
HOLDS, FAILS = "- Holds: ", "- **Fails**: "  # how a claim's line begins in a report


class Study:
    """One script's report. Its title is the first line of `description`.

    `shape` names a file in meshes/, which the command line may replace; `study.shape` is the path to read.
    """

    def __init__(self, script: str, description: str, shape: str | None = None) -> None:
        parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
        if shape:
            parser.add_argument("shape", nargs="?", type=Path, default=MESHES / shape, help=f"default: meshes/{shape}")
        parser.add_argument("--quick", action="store_true", help="take small sizes, to check that the script works")
        options = parser.parse_args()
        self.shape: Path | None = getattr(options, "shape", None)
        self.quick: bool = options.quick
        name = Path(script).resolve().relative_to(VALIDATION)
        self.folder = results_of(name, self.quick)
        self._judged = not (self.quick and is_benchmark(name))
        self.folder.mkdir(parents=True, exist_ok=True)
        self.file("report.md").unlink(missing_ok=True)  # a run that breaks off must not leave an older verdict
        self._blocks: list[str] = []
        self._claims: list[tuple[bool, str]] = []
        self._start = time.perf_counter()
        argument = f" {self.shape.name}" if shape and self.shape != MESHES / shape else ""
        argument += " --quick" if self.quick else ""
        self.text(f"## {description.strip().splitlines()[0].rstrip('.')}")
        self.text(f"`python validation/{name.as_posix()}{argument}`")

    def text(self, paragraph: str) -> None:
        """Add a paragraph of Markdown to the report."""
        self._blocks.append(paragraph)
        print(paragraph, end="\n\n", flush=True)

    def table(self, caption: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add a table whose rows map column names to values. Floats get three digits; pass a string for others."""
        columns = list(dict.fromkeys(name for row in rows for name in row))
        lines = [[_shown(name) for name in columns], *([_shown(row.get(name)) for name in columns] for row in rows)]
        widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        self.text(caption)
        self.text("\n".join("| " + " | ".join(map(str.ljust, line, widths, strict=True)) + " |" for line in lines))

    @contextmanager
    def figure(self, name: str, rows: int = 1, columns: int = 1, **options: Any) -> Iterator[Any]:
        """Axes, as from matplotlib's `subplots`, saved as <name>.png when the block ends."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=options.pop("figsize", (4.8 * columns, 4 * rows)), layout="constrained")
        yield figure.subplots(rows, columns, **options)
        for axes in figure.axes:  # on a short logarithmic axis, these labels would run into each other
            axes.tick_params("x", which="minor", labelsize="x-small", labelrotation=60)
        figure.savefig(self.file(f"{name}.png"), dpi=130)
        self.text(f"![{name.replace('_', ' ').capitalize()}]({name}.png)")

    def file(self, name: str) -> Path:
        """Where to write any other result, such as a ParaView file."""
        return self.folder / name

    def claim(self, holds: Any, statement: str) -> None:
        """Record whether a statement holds. Compare so that NaN fails: `error <= limit`."""
        self._claims.append((bool(holds), statement))

    def finish(self) -> NoReturn:
        """Save the report, and exit with status 1 unless there are claims and all of them hold."""
        if self._judged:
            self.text("\n".join((HOLDS if holds else FAILS) + claim for holds, claim in self._claims))
        self.text(f"Ran in {time.perf_counter() - self._start:.0f} s on {hardware()}.")
        self.file("report.md").write_text("\n\n".join(self._blocks) + "\n", encoding="utf-8")
        sys.exit(0 if self._claims and all(holds or not self._judged for holds, _ in self._claims) else 1)


def is_benchmark(script: Path) -> bool:
    return script.name.startswith("bench_")


def results_of(script: Path, quick: bool = False) -> Path:
    """The folder of a script's report and plots."""
    return (RESULTS / "quick" if quick else RESULTS) / script.stem


def rate(sizes: ArrayLike, errors: ArrayLike) -> float:
    """The exponent p of the least-squares fit error = C·size^p."""
    return float(np.polyfit(np.log(sizes), np.log(errors), 1)[0])


def rms(differences: ArrayLike) -> float:
    """The root mean square length of the rows."""
    return float(np.sqrt(np.square(differences).sum() / len(np.asarray(differences))))


def wall_seconds(work: Callable[[], Any], repeats: int = 3, warm_up: bool = True) -> float:
    """The least elapsed time of several calls, after one that is not timed."""
    return _least_time(time.perf_counter, work, repeats, warm_up)


def cpu_seconds(work: Callable[[], Any], repeats: int = 3, warm_up: bool = True) -> float:
    """Likewise for processor time, summed over this process's threads. It misses child processes such as gmsh."""
    return _least_time(time.process_time, work, repeats, warm_up)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    model = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())
    return f"{model}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def _least_time(clock: Callable[[], float], work: Callable[[], Any], repeats: int, warm_up: bool) -> float:
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def _shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        if value == 0 or not np.isfinite(value):
            return f"{value:g}"
        if 100 <= abs(value) < 1e5:
            return f"{value:,.0f}"
        return f"{value:#.3g}".rstrip(".") if 0.01 <= abs(value) < 100 else f"{value:.2e}"
    return str(value).replace("|", r"\|").replace("\n", " ")
