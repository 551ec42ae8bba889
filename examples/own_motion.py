"""Your own boundary motion, and your own Dirichlet data, into ParaView.

There are two ways to give a flow. In the first you say how the boundary moves, and the potential follows from it. In
the second you give the potential's boundary values, and the boundary goes where the flow takes it. Open
`out/own_motion/bending/flow.pvd` or `out/own_motion/pinching/flow.pvd` in ParaView to play them.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fem_flow as ff

out = Path("out/own_motion")
out.mkdir(parents=True, exist_ok=True)
angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
circle = np.column_stack([np.cos(angles), np.sin(angles)])


def bending(t):
    """A stretch and a shear of the circle. Each keeps its area."""
    x, y = (circle * [1 + t / 2, 1 / (1 + t / 2)]).T
    return np.column_stack([x, y + 0.6 * t * x**2])


def pinching(t, points):
    """Data whose Laplacian is nowhere positive, so that the boundary is stable."""
    x, y = points.T
    return 0.08 * (x**3 - 3 * x * y**2) - 0.15 * y**2


paths = {
    "bending": ff.DomainPath.from_boundary(bending, steps=12, cells=600),
    "pinching": ff.DomainPath.from_dirichlet(ff.Domain(circle), pinching, steps=12, cells=600),
}
flows = {name: ff.potential_map(path) for name, path in paths.items()}

figure, axes = plt.subplots(2, 2, figsize=(8, 6.4), layout="constrained")
for (name, g), (left, right) in zip(flows.items(), axes, strict=True):
    ff.write_flow(out / name, g)
    g.path.plot(left).set_title(f"{name}: the boundaries on the way")
    g.plot(right).set_title("the image of a square grid")
    print(f"{name}: the largest measured stretch is {g.regularity.stretch:.2f}")
figure.savefig(out / "picture.png", dpi=130)
