"""Whether a run was long enough: proved for the plain ball walk in a Domain, and otherwise tested as far as can be."""

from math import ceil, inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fem_flow.geometry.bodies.coordinates import format_point
from fem_flow.geometry.domain.domain import Domain
from fem_flow.walks.diagnostics import DISAGREEING_RHAT, LEAST_DRAWS, MAX_RHAT, MIN_ESS, diagnostic
from fem_flow.walks.gap.bracket import best_radius, gap_bracket, span
from fem_flow.walks.gap.landscape import clusters, coarse_cells
from fem_flow.walks.gap.length import Pace
from fem_flow.walks.masses import HEAVY, Masses
from fem_flow.walks.regions import mode_values, worst_misfit

if TYPE_CHECKING:
    from fem_flow.walks.chains import Chains

LEAST_WORTH = 0.5  # of each draw, in a run with too few draws to reach MIN_ESS
MOST_UNSETTLED = 0.01  # the share of draws that may come before the start is forgotten
NO_MASS = 1e-12  # a share that is round-off
ELONGATED = 10  # the ratio of length to width from which a body's scaling is what slows a walk
WORTHWHILE = 2  # the gain in the gap for which another radius is advised


class Setting(NamedTuple):
    """What was sampled, and by what kind of step."""

    domain: Domain | None = None
    masses: Masses | None = None
    """Of the density in the domain, or None if the draws are to be uniform."""
    mapped: bool = False
    """Whether the walk moved in a map's reference."""
    chords_only: bool = False
    """Whether a step must keep within the body all the way."""
    elongation: float | None = None
    """About the length over the width of the body that the walk moved in, if that is convex."""
    weighted: bool = False
    """Whether there was a density."""


class Finding(NamedTuple):
    converged: bool
    verdict: str
    ess_bound: float | None = None


def enough_ess(draws: int) -> float:
    return min(MIN_ESS, LEAST_WORTH * draws)


def judge(chains: Chains) -> Finding:
    setting = chains.setting
    if setting.domain and chains.radius and not (setting.weighted or setting.mapped):
        return _proved(chains, setting.domain, chains.radius)
    if chains.acceptance == 0:
        return Finding(False, f"Not mixed: no chain ever moved. {_scaling(chains) or 'Take smaller steps.'}")
    if len(chains.draws) < 2 or chains.draws.shape[1] < LEAST_DRAWS:
        return Finding(False, f"Unknown: R-hat needs at least 2 chains of {LEAST_DRAWS} draws.")
    if setting.domain:
        return _tested(chains, setting.domain)
    finding = _diagnosed(chains, chains.rhat.max(), chains.ess.min())
    caveat = " That is no proof: a region that no chain found would not show."
    return finding._replace(verdict=finding.verdict + caveat * finding.converged)


def _proved(chains: Chains, domain: Domain, radius: float) -> Finding:
    (count, draws, _), pace = chains.draws.shape, Pace.of(domain, radius, chains.lazy)
    if not pace.gap:
        if gap_bracket(domain, radius).upper or radius >= span(domain):
            cause = f"Unknown: no grid that fits could bound the gap above 0 for steps of radius {radius:.3g}."
        else:
            cause = f"Not mixed: steps of radius {radius:.3g} cannot reach every part, however long the walk."
        return Finding(False, cause + _better_radius(domain, 0), 0.0)
    unsettled = min(max(ceil((pace.settling - chains.warmup) / chains.thin) - 1, 0), draws)
    ess, enough = count * (draws - unsettled) * pace.worth(chains.thin), enough_ess(count * draws)
    figures = f"the gap is at least {pace.gap:.2g}, so the effective sample size is at least {int(ess):,}"
    if ess >= enough and unsettled <= MOST_UNSETTLED * draws:
        return Finding(True, f"The walk has mixed: {figures}.", ess)
    thin = max(pace.thinning_for(enough / (count * draws)), chains.thin)
    remedy = f"It takes a warm-up of {pace.settling:,} steps and thin={thin:,}."
    advice = _better_radius(domain, gap_bracket(domain, radius).lower) or " sample() gives exact points with no walk."
    return Finding(
        False, f"Not mixed, as far as can be proved: {figures}, and {enough:g} passes. {remedy}{advice}", ess
    )


def _better_radius(domain: Domain, gap: float) -> str:
    best = gap_bracket(domain, radius := best_radius(domain)).lower
    return f" At radius {radius:.3g} the gap is at least {best:.2g}." if best > WORTHWHILE * gap else ""


def _tested(chains: Chains, domain: Domain) -> Finding:
    masses = chains.setting.masses or Masses.of(domain)
    if not len(masses.weights):
        return Finding(False, "Unknown: the density is positive on too little of the domain for its mass to be found.")
    if _is_cut_off(chains, domain, masses):
        remedy = "Take larger steps" if chains.radius else "Pass whole_line=True"
        return Finding(False, f"Not mixed: no step can reach every part, however long the walk. {remedy}.")
    draws = domain.inner_frame.to_inner(chains.draws.reshape(-1, domain.dim))
    values = mode_values(domain, draws).reshape(*chains.draws.shape[:2], -1)
    values = values[..., np.ptp(values, axis=(0, 1)) > 0]
    ess = float(np.fmin.reduce([*chains.ess, *diagnostic("ess", values)]))
    finding = _diagnosed(chains, np.fmax.reduce([*chains.rhat, *diagnostic("rhat", values)]), ess)
    if not finding.converged:
        return finding
    if misfit := worst_misfit(domain, masses, draws, min(ess, len(draws))):
        return Finding(
            False,
            f"Not mixed: the region round {format_point(misfit.place, 4)} holds {100 * misfit.mass:.2g}% of the mass, "
            f"but {100 * misfit.share:.2g}% of the draws. {_obstacle(chains)}",
        )
    doubt = "a room too small to expect draws in would not show"
    if chains.setting.weighted:
        sharp = masses.weights.max() > HEAVY
        doubt = (
            "the density is too sharp to be weighed well" if sharp else "a peak too narrow to be found would not show"
        )
    agreement = "Each part, and each band of the slowest modes, has its share of the draws."
    return Finding(True, f"{finding.verdict} {agreement} That is no proof: {doubt}.")


def _is_cut_off(chains: Chains, domain: Domain, masses: Masses) -> bool:
    setting = chains.setting
    step = 0.0 if setting.chords_only else (chains.radius or inf) / domain.inner_frame.scale
    if len(domain.parts) == 1 or step == inf:
        return False
    if not (step or setting.weighted):
        return True
    cells = coarse_cells(domain)
    numbers = cells.values_at(clusters(cells, step), masses.points).astype(int)
    return bool((np.bincount(numbers, masses.weights) > NO_MASS).sum() > 1)


def _diagnosed(chains: Chains, rhat: float, ess: float) -> Finding:
    figures = f"R-hat is {rhat:.3f} (at most {MAX_RHAT} passes) and ESS is {ess:,.0f} (at least {MIN_ESS} passes)"
    if rhat <= MAX_RHAT and ess >= MIN_ESS:
        return Finding(True, f"The diagnostics pass: {figures}.")
    if rhat <= DISAGREEING_RHAT:
        return Finding(False, f"Not mixed yet: {figures}. {_scaling(chains) or 'Take more draws, or raise thin.'}")
    return Finding(False, f"Not mixed: {figures}. The chains disagree. {_scaling(chains) or _obstacle(chains)}")


def _scaling(chains: Chains) -> str:
    domain, elongation = chains.setting.domain, chains.setting.elongation
    remedy = "Rescale it, or use hit_and_run, which rounds it by default."
    if elongation is None and domain and len(domain.parts) == 1:
        vertices = domain.inner_boundary[0]
        extents = np.ptp(vertices @ np.linalg.eigh(np.cov(vertices.T))[1], axis=0)
        elongation, remedy = extents.max() / extents.min(), "Rescale it, or raise thin."
    if elongation is None or elongation < ELONGATED:
        return ""
    return f"The body's scaling slows the walk: it is about {elongation:.2g} times as long as it is wide. {remedy}"


def _obstacle(chains: Chains) -> str:
    setting = chains.setting
    if setting.elongation is None:
        valley = ", or a valley of the density," if setting.weighted else ""
        return (
            f"Unless the walk is only too short, a neck or a gap between parts{valley} is in the way. Walk for longer, "
            "with larger steps, or through a map."
        )
    causes = (
        "the walk is too short, or a valley of the density is in the way" if setting.weighted else "it is too short"
    )
    return f"The walk moves in a convex body, so {causes}. Raise thin{', or the radius' if chains.radius else ''}."
