"""Blue noise: the spectrum against temperature.

Problem. If modes were independent, the Gibbs law exp(−E/T) would give mode ω the power 1/(1 + 2·|Φ̂(ω)|²/T). Cooling
then deepens and widens the hole round the origin.

Method. Sample that law exactly, by the Langevin step with its Metropolis–Hastings test, and average the periodogram.
"""

import numpy as np
from support.fourier_modes import amplitudes, equilibrium_power, frequency, wave_numbers
from support.study import Study

import fem_flow as ff
from fem_flow import langevin_step, least_spacing

N, BURN_IN, SWEEPS = 256, 100, 500
WIDTH, STEP, TEMPERATURES = 0.6, 0.25, [0.003, 0.01, 0.03, 0.1, 0.3]

study = Study(__file__, __doc__)
rng, k = np.random.default_rng(0), wave_numbers(2 * np.sqrt(N))
omega = frequency(k, N)
low, rings = omega < np.pi, np.rint(np.hypot(*k.T)).astype(int) - 1
points, rows = ff.sample(ff.Torus(2), N, "blue-noise", rng=rng), []
with study.figure("spectra") as axes:
    for temperature in TEMPERATURES:
        powers, acceptances, spacings = [], [], []
        for sweep in range(BURN_IN + SWEEPS):
            step = min(STEP, 0.01 / temperature)  # warm points would otherwise propose leaps that are all refused
            points, acceptance = langevin_step(points, temperature, step, WIDTH, metropolis=True, rng=rng)
            if sweep >= BURN_IN and sweep % 4 == 0:
                powers.append(abs(amplitudes(points, k)) ** 2)
                acceptances.append(acceptance)
                spacings.append(least_spacing(points))
        power, predicted = np.mean(powers, axis=0), equilibrium_power(omega, temperature, WIDTH)
        rows.append(
            {
                "T": f"{temperature:g}",
                "accepted": np.mean(acceptances),
                "δ": np.mean(spacings),
                "P_low": power[low].mean(),
                "predicted": predicted[low].mean(),
            }
        )
        cycles, *curves = (np.bincount(rings, y) / np.bincount(rings) for y in (omega / (2 * np.pi), power, predicted))
        (line,) = axes.semilogy(cycles, curves[0], label=f"T = {temperature:g}")
        axes.semilogy(cycles, curves[1], "--", color=line.get_color(), linewidth=0.8)
    axes.set(xlabel="cycles per mean spacing", ylabel="radial power (dashed: predicted)")
    axes.legend()

study.table(
    f"Mean power below half a cycle per spacing, over {SWEEPS} Metropolis sweeps of {N} points with s = {WIDTH}.", rows
)
worst = max(abs(row["P_low"] / row["predicted"] - 1) for row in rows)
study.claim(worst <= 0.1, f"The low spectrum is within 10% of 1/(1 + 2·|Φ̂|²/T) at every T (worst: {worst:.0%})")
study.claim(np.all(np.diff([row["δ"] for row in rows]) < 0), "The least spacing falls as the temperature rises")
study.finish()
