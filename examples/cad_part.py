"""A CAD part with holes, from file to flow.

The bracket has bolt holes, so it is no deformed ball. It is cut across each handle, and the flow closes the cuts at the
end. A STEP or STL file is read in the same way. Open `out/cad_part/flow/flow.pvd` in ParaView to play the flow.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fem_flow as ff

out = Path("out/cad_part")
out.mkdir(parents=True, exist_ok=True)

part = ff.read_domain("meshes/bracket.geo", tolerance=0.01)  # the flat facets may miss 1% of the volume
g = ff.potential_map(part, cells=1500)
ff.write_flow(out / "flow", g)

points = ff.sample(g.reference, 1000, rng=0)
det_error = abs(np.linalg.det(g.jacobian(points)) - 1).max()
print(f"{part.genus} handles. Route: {g.route}. |det J − 1| is at most {det_error:.0e} at 1,000 points.")

figure, panels = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
for axes, step in zip(panels.flat, np.linspace(0, len(g.path.times) - 1, 6).round().astype(int), strict=True):
    g.path.meshes[step].plot(axes).set_title(f"t = {g.path.times[step]:.2f}")
figure.savefig(out / "picture.png", dpi=130)
