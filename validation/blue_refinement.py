"""Blue noise: the spectral accuracy of refinement.

Problem. Section 2 of the supplement says that splitting each point into children whose offsets sum to zero changes
the Fourier transform by O(|ω|²). With other offsets the first-order term stays.

Method. Refine a set with `refine`, and again with offsets of the same length in independent directions. Compare the
transform of the children with four times that of the parents, over rings of low frequencies.
"""

import numpy as np
from support.fourier_modes import amplitudes, frequency, wave_numbers
from support.study import Study, rate, rms

from fem_flow import refine
from fem_flow.points.blue.refinement import RADIUS

N, SEEDS, RINGS = 16_384, 8, [1, 2, 4, 8, 16]

study = Study(__file__, __doc__)
k = wave_numbers(max(RINGS) + 0.5)
errors = {"zero-sum offsets": [], "independent offsets": []}
for seed in range(SEEDS):
    rng = np.random.default_rng(seed)
    parents, angles = rng.random((N // 4, 2)), rng.uniform(0, 2 * np.pi, N)
    unmoved = np.repeat(parents, 4, axis=0)
    scattered = unmoved + RADIUS / np.sqrt(N) * np.column_stack([np.cos(angles), np.sin(angles)])
    for found, children in zip(errors.values(), (refine(parents, N, rng), scattered), strict=True):
        found.append(abs(amplitudes(children, k) - amplitudes(unmoved, k)))

rings = [abs(np.hypot(*k.T) - radius) < 0.5 for radius in RINGS]
omega = [rms(frequency(k[ring], N)) for ring in rings]
curves = {name: [rms(np.array(found)[:, ring].ravel()) for ring in rings] for name, found in errors.items()}
study.table(
    f"Root mean square change of F(ω)/√n when {N // 4:,} points split in four, over a ring of modes and {SEEDS} runs. "
    "ω is in radians per fine spacing.",
    [{"ω": at} | {name: curve[row] for name, curve in curves.items()} for row, at in enumerate(omega)],
)
with study.figure("error") as axes:
    for name, curve in curves.items():
        axes.loglog(omega, curve, "o-", label=name)
    axes.tick_params(which="minor", labelbottom=False)
    axes.set(xlabel="|ω|", ylabel="change of the transform")
    axes.legend()

for (name, curve), order in zip(curves.items(), (2, 1), strict=True):
    slope = rate(omega, curve)
    study.claim(abs(slope - order) <= 0.1, f"With {name} the error is of order {order} (measured: {slope:.2f})")
study.finish()
