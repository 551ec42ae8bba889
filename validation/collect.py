"""Rebuild docs/validation.md and docs/benchmarks.md from the reports in validation/results/."""

import argparse
import sys

from run_all import scripts
from support.study import RESULTS, VALIDATION

INTRODUCTIONS = {
    "validation": """# Validation

`make validate` runs every script in `validation/` and writes tables, plots and ParaView files to
`validation/results/`. Each script also runs alone, and exits non-zero when one of its claims fails.
`python validation/collect.py` rebuilds this page from those results.
""",
    "benchmarks": """# Benchmarks

`make bench` runs every script `validation/bench_*.py`. Each times its peers side by side in one run, and exits
non-zero when one of its claims fails. `python validation/collect.py` rebuilds this page from the results.
""",
}


def collect(page: str) -> None:
    reports = [
        RESULTS / script.relative_to(VALIDATION).with_suffix("") / "report.md"
        for script in scripts(page == "benchmarks")
    ]
    if missing := [report.parent.name for report in reports if not report.exists()]:
        sys.exit(f"docs/{page}.md is unchanged: there are no results for {', '.join(missing)}. Run those first.")
    sections = [INTRODUCTIONS[page], *(report.read_text(encoding="utf-8") for report in reports)]
    (VALIDATION.parent / "docs" / f"{page}.md").write_text("\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(INTRODUCTIONS), help="rebuild one page")
    only = parser.parse_args().only
    for page in INTRODUCTIONS:
        if only in (None, page):
            collect(page)
