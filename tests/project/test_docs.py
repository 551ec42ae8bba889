"""The examples in the manual run as they stand, and its links lead somewhere."""

import re

import pytest
from command_line import ROOT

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


def test_the_links_lead_to_files():
    links = [(page, link) for page, text in PAGES.items() for link in LINK.findall(text)]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
