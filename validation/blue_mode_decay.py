"""Blue noise: how each Fourier mode relaxes.

Problem. The supplement predicts that under the Langevin step (2) the mean of mode ω decays at the rate |ω|²·Δt/T a
sweep, while its variance grows to T/2 at twice that rate. That drops the kernel's transform and an Itô term. With
them the rate is |ω|²·Δt·(|Φ̂|²/T + 1/2), and the variance grows to 1/(1 + 2·|Φ̂|²/T).

Method. Bring a point set to equilibrium, displace it by a few plane waves, and run independent chains from there.
"""

import numpy as np
from support.fourier_modes import amplitudes, frequency, wave_numbers
from support.study import Study, rate

import fem_flow as ff
from fem_flow import langevin_step

N, CHAINS, SWEEPS = 576, 48, 150
WIDTH, TEMPERATURE, STEP = 0.7, 0.01, 0.05
DELTA_T = 2 * STEP * TEMPERATURE
PUSHED = np.array([[1, 0], [0, 2], [2, 2], [4, -1], [1, 6]])

study = Study(__file__, __doc__)
rng = np.random.default_rng(0)
start = ff.sample(ff.Torus(2), N, "blue-noise", rng=rng)
for _ in range(400):
    start = langevin_step(start, TEMPERATURE, STEP, WIDTH, rng=rng).points
start = start + np.sin(2 * np.pi * start @ PUSHED.T) @ (0.06 * PUSHED / (2 * np.pi * (PUSHED**2).sum(axis=1))[:, None])

k = np.concatenate([PUSHED, wave_numbers(4.5)])
history = np.empty((CHAINS, SWEEPS + 1, len(k)), complex)
for chain in history:
    points = start
    for modes in chain:
        modes[:] = amplitudes(points, k)
        points = langevin_step(points, TEMPERATURE, STEP, WIDTH, rng=rng).points

sweeps, omega = np.arange(SWEEPS + 1), frequency(k, N)
supplement = omega**2 * DELTA_T / TEMPERATURE
corrected = omega**2 * DELTA_T * (np.exp(-((WIDTH * omega) ** 2) / 2) / TEMPERATURE + 0.5)
means = (history.mean(axis=0) / history[0, 0]).real
measured = []
for mode in range(len(PUSHED)):
    first_fold = slice(np.argmax(means[:, mode] < 1 / np.e) or None)
    measured.append(-np.expm1(np.polyfit(sweeps[first_fold], np.log(means[first_fold, mode]), 1)[0]))
study.table(
    f"Share of the mean lost in a sweep, fitted until it falls by e: {CHAINS} chains of {N} points, T = {TEMPERATURE}, "
    f"Δt = {DELTA_T:g}, s = {WIDTH}. ω is in radians per mean spacing.",
    [
        {"ω": omega[mode], "measured": value, "supplement": supplement[mode], "corrected": corrected[mode]}
        for mode, value in enumerate(measured)
    ],
)

# Each sweep adds the variance |ω|²·Δt, and the recursion (13) sums what is left of each.
free = slice(len(PUSHED), None)
variances = history.var(axis=0, ddof=1)[:, free].mean(axis=1)
laws = {
    name: (omega**2 * DELTA_T * (1 - (1 - loss) ** (2 * sweeps[:, None])) / (1 - (1 - loss) ** 2))[:, free].mean(axis=1)
    for name, loss in (("supplement", supplement), ("corrected", corrected))
}
shown = [1, 5, 20, 50, SWEEPS]
study.table(
    f"Variance among the chains, averaged over the {len(k) - len(PUSHED)} modes with ω ≤ {omega[free].max():.1f}.",
    [{"sweeps": at, "measured": variances[at]} | {name: law[at] for name, law in laws.items()} for at in shown],
)

with study.figure("modes", columns=3) as (rates, mean, variance):
    pushed = slice(len(PUSHED))
    rates.loglog(omega[pushed], measured, "ko")
    rates.loglog(omega[pushed], supplement[pushed], ":", omega[pushed], corrected[pushed], "-")
    rates.tick_params(which="minor", labelbottom=False)
    rates.set(xlabel="|ω|", ylabel="decay per sweep")
    rates.legend(["measured", "supplement", "corrected"])
    for mode in range(len(PUSHED)):
        (line,) = mean.plot(sweeps, means[:, mode], label=f"|ω| = {omega[mode]:.2f}")
        mean.plot(sweeps, (1 - corrected[mode]) ** sweeps, "--", color=line.get_color(), linewidth=0.8)
    mean.set(xlabel="sweeps", ylabel="mean over its start (dashed: corrected)")
    mean.legend()
    variance.plot(sweeps, variances, "k", sweeps, laws["supplement"], ":", sweeps, laws["corrected"], "-")
    variance.set(xlabel="sweeps", ylabel="variance")
    variance.legend(["measured", "supplement", "corrected"])

slope = rate(omega[:3], measured[:3])
worst = abs(np.array(measured) / corrected[: len(PUSHED)] - 1).max()
gap = abs(variances[shown] / laws["corrected"][shown] - 1).max()
study.claim(abs(slope - 2) <= 0.25, f"The three lowest modes decay at a rate of order |ω|² (exponent {slope:.2f})")
study.claim(worst <= 0.15, f"Every rate is within 15% of the corrected formula (worst: {worst:.0%})")
study.claim(gap <= 0.1, f"The variance is within 10% of the corrected formula (worst: {gap:.0%})")
study.finish()
