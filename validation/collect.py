"""Rebuild docs/validation.md and docs/benchmarks.md from the reports in validation/results/."""

import argparse
import re
import sys
from pathlib import Path

from run_all import scripts
from support.small_pictures import shrink
from support.study import VALIDATION, results_of

DOCS = VALIDATION.parent / "docs"
PLOT = re.compile(r"^!\[(.*)\]\((.+)\.png\)$", re.MULTILINE)
INTRODUCTIONS = {
    "validation": """# Validation

`make validate` runs every script in `validation/` and writes tables, plots and ParaView files to
`validation/results/`. Each script also runs alone, and exits non-zero when one of its claims fails.
`python validation/collect.py` rebuilds this page from those results. `make validate-quick`, which CI runs, checks the
same claims at smaller sizes.
""",
    "benchmarks": """# Benchmarks

`make bench` runs every script `validation/bench_*.py`. Each times its peers side by side in one run, and exits
non-zero when one of its claims fails. `python validation/collect.py` rebuilds this page from the results.
Two peers, point-cloud-utils and polytopewalk, have no build for Python 3.14, so `make bench` also needs Python 3.12:
`PEER_PYTHON` names it. CI runs `make bench-quick`, which leaves those two out and shows only that the scripts work.
""",
}


def collect(page: str) -> None:
    reports = [results_of(script) / "report.md" for script in scripts(page == "benchmarks")]
    if missing := [report.parent.name for report in reports if not report.exists()]:
        sys.exit(f"docs/{page}.md is unchanged: there are no results for {', '.join(missing)}. Run those first.")
    plots = DOCS / "pictures" / page
    for stale in plots.glob("*.webp"):
        stale.unlink()
    sections = [INTRODUCTIONS[page], *(with_small_plots(report, plots) for report in reports)]
    (DOCS / f"{page}.md").write_text("\n".join(sections), encoding="utf-8")


def with_small_plots(report: Path, plots: Path) -> str:
    """The report's text, pointing to small copies of its plots, which are put in the folder `plots`."""

    def copied(link: re.Match[str]) -> str:
        copy = plots / f"{report.parent.name}-{link[2]}.webp"
        shrink(report.parent / f"{link[2]}.png", copy)
        return f"![{link[1]}]({copy.relative_to(DOCS).as_posix()})"

    return PLOT.sub(copied, report.read_text(encoding="utf-8"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(INTRODUCTIONS), help="rebuild one page")
    only = parser.parse_args().only
    for page in INTRODUCTIONS:
        if only in (None, page):
            collect(page)
