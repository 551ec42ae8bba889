"""How Sphinx makes a site of the README and docs/. What only a site needs is added to the plain pages here."""

import re
import shutil
import tomllib
from pathlib import Path

from sphinx.application import Sphinx

project = "fem_flow"
release = tomllib.loads(Path("../pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
exclude_patterns = [".*", "build", "out"]
extensions = ["myst_parser", "sphinx-mathjax-offline"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
html_theme = "furo"
html_title = f"fem_flow {release}"
html_static_path = ["tools/site.css"]
html_css_files = ["site.css"]
html_show_copyright = html_copy_source = html_use_index = False

CONTENTS_ROW = re.compile(r"^\| ?(\w*) \| \[(.+?)\]\((\S+)\.md\) \|", re.MULTILINE)
EXAMPLE_LINK = re.compile(r"^\[examples/\w+\.py\]\((.+)\)$", re.MULTILINE)


def sidebar(readme: str) -> str:
    """A hidden table of contents for each section of the README's table of pages."""
    sections: list[list[str]] = []
    for section, title, page in CONTENTS_ROW.findall(readme):
        if section:
            sections.append([":hidden:", f":caption: {section}", ""])
        sections[-1].append(f"{title} <{page}>")
    return "".join("\n```{toctree}\n" + "\n".join(lines) + "\n```\n" for lines in sections)


def add_to_page(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        source[0] += sidebar(source[0])
    source[0] = source[0].replace("Ω_t", "Ωₜ")
    source[0] = EXAMPLE_LINK.sub(
        r"<details><summary>The script</summary>\n\n```{literalinclude} \1\n```\n\n</details>\n\n\g<0>", source[0]
    )


def add_front_page(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_to_page)
    app.connect("build-finished", add_front_page)
