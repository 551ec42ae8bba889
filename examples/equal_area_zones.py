"""Equal-area zones, as cells of the box pushed through the map.

The elastic map from a box keeps area and is continuous. It therefore turns a grid of equal cells into connected zones
of equal area, which follow the bends of the shape.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
from matplotlib.collections import PolyCollection

import fem_flow as ff

out = Path("out/equal_area_zones")
out.mkdir(parents=True, exist_ok=True)

domain = ff.read_domain("meshes/horseshoe.geo")
g = ff.elastic_map(domain, reference="box")
box = g.reference

counts = np.where(box.sides == box.sides.max(), 15, 3)
size = box.sides / counts
outline = shapely.get_coordinates(shapely.box(0, 0, 1, 1).segmentize(0.01))  # many points, since its edges will bend
cells = np.array([box.lower + (index + outline) * size for index in np.ndindex(*counts)])
zones = g(cells)

areas = shapely.area(shapely.polygons(zones))
print(f"{len(zones)} zones, with areas from {areas.min():.5f} to {areas.max():.5f}")
(out / "zones.wkt").write_text("\n".join(shapely.to_wkt(shapely.polygons(zones))))

figure, panels = plt.subplots(1, 2, figsize=(8, 4.4), layout="constrained")
for axes, polygons, title in zip(panels, [cells, zones], ["equal cells", "equal zones"], strict=True):
    axes.add_collection(PolyCollection(polygons, array=np.arange(len(zones)), cmap="viridis", edgecolors="white"))
    axes.autoscale_view()
    axes.set(aspect="equal", title=title)
    axes.set_axis_off()
figure.savefig(out / "picture.png", dpi=130)
