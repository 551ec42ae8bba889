"""Write one small map of each kind in today's format, with points that it maps. Run it once for each new format.

The folders of earlier formats stay as they are: every release must open them.
"""

from pathlib import Path

import numpy as np
import shapely
import trimesh

import fem_flow as ff
from fem_flow.maps.storage import FORMAT_VERSION

ell = ff.Domain([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)])
holed = ff.Domain(shapely.box(0, 0, 3, 2) - shapely.box(1, 0.5, 2, 1))
solid = ff.Domain(trimesh.creation.icosphere(1).apply_scale([1.3, 1, 0.8]))
square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
squeeze = ff.DomainPath.from_boundary(lambda t: square * [1 + t, 1 / (1 + t)], steps=2, cells=30)
folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
folder.mkdir()
field = folder / "field.geojson"
field.write_text(shapely.to_geojson(shapely.Polygon([(10, 50), (11, 50), (11, 50.5), (10.5, 50.5), (10, 51)])))
maps = {
    "potential": ff.potential_map(holed, 40),
    "potential-order-1": ff.potential_map(ell, 20, order=1),
    "potential-on-path": ff.potential_map(squeeze),
    "elastic-lon-lat": ff.elastic_map(ff.read_domain(field), 40),
    "elastic-box": ff.elastic_map(ell, 40, reference="box"),
    "elastic-solid": ff.elastic_map(solid, 100),
    "smooth": ff.potential_map(squeeze, order=3),
    "source": ff.source_map(holed, 40),
    "star-mercator": ff.star_map(ff.Domain(shapely.box(0, 5e6, 1e5, 5.1e6), crs=3857)),
    "star": ff.star_map(ell),
    "density": ff.density_map(ff.Domain(ell.inner_mesh(40)), lambda p: 3 + p[:, 0], tolerance=0.1),
}
field.unlink()
expected = {}
for name, g in maps.items():
    g.save(folder / f"{name}.npz")
    x = ff.sample(g.reference, 20, rng=0)
    expected[name] = np.stack([x, g(x)])
np.savez(folder / "points.npz", **expected)
