"""A stipple.

Blue noise, with a photograph's darkness as its density, draws the photograph in equal dots. The SVG file suits a pen
plotter. The portrait of Grace Hopper is a photograph of the US Navy, which comes with matplotlib.
"""

from pathlib import Path

from matplotlib.cbook import get_sample_data

import fem_flow as ff

out = Path("out/stipple")
out.mkdir(parents=True, exist_ok=True)

ink = ff.read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
ink = 0.7 * ink**2  # more contrast, and light enough that the darkest dots stay apart
page = ff.image_box(ink)
dots = ff.sample(page, 20_000, "blue-noise", density=ink, rng=0)

for name in ("stipple.svg", "picture.png"):
    ff.write_stipple(out / name, dots, page.bounds, coverage=ink.mean())
