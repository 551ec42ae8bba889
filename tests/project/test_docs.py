"""The examples in the manual run as they stand, and its links lead somewhere."""

import re

import matplotlib.pyplot as plt
import pytest
from command_line import ROOT

import fem_flow as ff

PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+\.\w+)(?:#[^)]*)?\)")


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(PAGES[page])], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A page's examples run in order and share their names, in a folder that has the example shapes."""
    (tmp_path / "meshes").symlink_to(ROOT / "meshes")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in EXAMPLE.finditer(PAGES[page]):
        blank_lines = "\n" * PAGES[page].count("\n", 0, example.start(1))  # so that a traceback has the page's lines
        exec(compile(blank_lines + example[1], page, "exec"), names)
    plt.close("all")


def test_the_links_lead_to_files():
    links = [(page, link) for page, text in PAGES.items() for link in LINK.findall(text)]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_table_of_the_papers_names_real_functions_and_studies():
    rows = [re.split(r" \| ", line) for line in PAGES[ROOT / "docs/papers.md"].splitlines() if "` | `" in line]
    assert len(rows) > 20
    for _, code, studies, *_ in rows:
        if function := re.match(r"`([\w.]+)`", code):
            owner, _, member = function[1].partition(".")
            known = {*dir(getattr(ff, owner)), *getattr(getattr(ff, owner), "__annotations__", ())}
            assert not member or member in known
        for study in re.findall(r"`(.+?)`", studies):
            assert (ROOT / (study if "/" in study else f"validation/{study}.py")).exists(), study
