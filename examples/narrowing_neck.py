"""A mixing study on a narrowing neck.

Two square rooms are joined by a corridor. The spectral gap of the ball walk is the rate at which it forgets where it
was. `certify` bounds the gap from both sides, and the script measures it too, from the decay of the correlation between
the room that a walk is in now and the room that it is in later.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import shapely

import fem_flow as ff

out = Path("out/narrowing_neck")
out.mkdir(parents=True, exist_ok=True)
radius, widths = 0.25, [0.4, 0.2, 0.1, 0.05]


def rooms(width):
    boxes = [(-1.25, -0.5, -0.25, 0.5), (0.25, -0.5, 1.25, 0.5), (-0.25, -width / 2, 0.25, width / 2)]
    return ff.Domain(shapely.union_all([shapely.box(*box) for box in boxes]))


certificates, measured = [], []
for width in widths:
    domain = rooms(width)
    certificate = ff.certify(domain, radius=radius)
    thin = round(0.5 / certificate.gap_estimate)  # so that one draw is well correlated with the next
    chains = ff.ball_walk(domain, 10_000, radius=radius, thin=thin, rng=0)
    room = np.sign(chains.draws[..., 0])
    near, far = (np.mean(room[:, lag:] * room[:, :-lag]) for lag in (1, 2))
    certificates.append(certificate)
    measured.append(np.log(near / far) / thin)
    print(f"width {width}: measured {measured[-1]:.2e}, {certificate!r}")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
ff.ball_walk(domain, 400, radius=radius, thin=5, rng=1).plot(left).set_title("Four short walks rarely change rooms")
lower, upper = np.transpose([(each.gap_bound, each.gap_upper_bound) for each in certificates])
right.fill_between(widths, lower, upper, alpha=0.3, label="between the proved bounds")
right.loglog(widths, measured, "o", color="black", label="measured")
right.set_xticks(widths, map(str, widths))
right.set_xticks([], minor=True)
right.set(xlabel="width of the neck", ylabel="spectral gap")
right.legend()
figure.savefig(out / "picture.png", dpi=130)
