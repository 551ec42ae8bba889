"""Redraw the pictures of the README, the tutorial and the gallery. `make pictures` runs this from the root."""

import re
import runpy
import subprocess
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from support.small_pictures import shrink

DOCS, OUT = Path("docs"), Path("out")
CODE_AND_PICTURE = re.compile(r"^```python\n(.*?)^```\s*(?:!\[.*?\]\((.*?)\))?", re.MULTILINE | re.DOTALL)


def draw_animation() -> None:
    job = ["run", "meshes/horseshoe.geo", "--seed", "0", "-o", str(OUT / "readme")]
    subprocess.run([sys.executable, "-m", "fem_flow", *job, "--animation", DOCS / "pictures/flow.gif"], check=True)


def draw_tutorial() -> None:
    """A picture that follows a block of code is the figure that this block leaves open."""
    names: dict[str, Any] = {}
    for code, picture in CODE_AND_PICTURE.findall((DOCS / "tutorial.md").read_text(encoding="utf-8")):
        exec(code, names)
        if picture:
            plt.savefig(OUT / "tutorial.png", dpi=110, bbox_inches="tight")
            shrink(OUT / "tutorial.png", DOCS / picture)
        plt.close("all")


def draw_gallery() -> None:
    for script in sorted(Path("examples").glob("*.py")):
        runpy.run_path(str(script))
        shrink(OUT / script.stem / "picture.png", DOCS / "pictures/gallery" / f"{script.stem}.webp")
        plt.close("all")


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    draw_tutorial()
    draw_gallery()
    draw_animation()
