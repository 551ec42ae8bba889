"""A meshless node set.

Meshless methods need evenly spaced nodes on the boundary, with their normals, and inside. The boundary's nodes come
first, with one on each corner. They are then held fixed while blue noise fills the interior.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely
from scipy.spatial import KDTree

import fem_flow as ff

out = Path("out/meshless_nodes")
out.mkdir(parents=True, exist_ok=True)

plate = shapely.box(0, 0, 3, 2) - shapely.box(2, 1.2, 3, 2) - shapely.Point(1, 1).buffer(0.45)
domain, spacing = ff.Domain(plate), 0.07

rim, normals = ff.sample_boundary(domain, round(plate.length / spacing), "blue-noise", rng=0, corner_angle=30)
count = round(domain.volume / spacing**2 + len(rim) / 2)  # a node on the boundary has half of its cell inside
nodes = ff.sample(domain, count, "blue-noise", fixed=rim, rng=0)
np.savez(out / "nodes.npz", nodes=nodes, normals=normals)

nearest = KDTree(nodes).query(nodes, k=2)[0][:, 1] / spacing
print(f"{count} nodes, whose nearest neighbours are {nearest.min():.2f} to {nearest.max():.2f} spacings away")

figure, axes = plt.subplots(figsize=(7, 4.9), layout="constrained")
axes.scatter(*nodes[len(rim) :].T, s=8, color="black")
axes.scatter(*rim.T, s=10, color="tab:red")
axes.quiver(*rim.T, *normals.T, color="tab:red", width=0.002, scale=35)
axes.set_aspect("equal")
axes.set_axis_off()
figure.savefig(out / "picture.png", dpi=130)
