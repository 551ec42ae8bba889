"""What is measured on maps and runs, as plain values for JSON, and the same as a short table."""

from collections import Counter
from collections.abc import Callable, Sequence
from math import exp, log
from typing import Any

import numpy as np

from fem_flow.core.matrices import spectral_norms
from fem_flow.core.random import Seed
from fem_flow.geometry.bodies.convex import Ball, Box, log_unit_ball_volume
from fem_flow.geometry.boundary.crossings import first_crossing
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.chain import ChainMap
from fem_flow.maps.flows.base import FlowMap
from fem_flow.maps.verify import volume_errors
from fem_flow.paths.path import DomainPath
from fem_flow.points.sample import sample
from fem_flow.theory.least_stretch import lipschitz_lower_bound

Facts = dict[str, Any]

PROBES = 10_000
QUANTILES = ("0.5", "0.9", "0.99")
MOST_COLUMNS = 3
LENGTHS = ("step radius",)  # the rows that have the domain's unit
MOST_OF_A_PART = 0.5


def domain_facts(domain: Domain) -> Facts:
    return {
        "dim": domain.dim,
        "geographic": domain.geographic,
        "crs": domain.crs and domain.crs.to_string(),
        "unit": domain.unit,
        "volume": domain.volume,
        "bounds": domain.bounds.tolist(),
        "holes": domain.holes,
        "repairs": list(domain.repairs),
    }


def path_facts(path: DomainPath) -> Facts:
    overlap = first_overlap(path)
    return {"time_steps": len(path.times) - 1, "overlaps": overlap is not None, "first_overlap": overlap}


def first_overlap(path: DomainPath) -> float | None:
    """The first of the path's times at which Ω_t overlaps itself. No cell is inverted, so its boundary must cross."""
    for segment in path.inner_segments:
        for time, points in zip(segment.times, segment.positions, strict=True):
            # The two ends are the given domains, where the sides of a slit meet without crossing.
            if 0 < time < 1 and first_crossing(points, segment.topology.boundary) is not None:
                return float(time)
    return None


def map_facts(g: ChainMap, rng: Seed = 0, probes: int = PROBES) -> Facts:
    """The error in det J is the largest at uniform points, and the stretch |J| is given by its quantiles there."""
    jacobians = g.jacobian(sample(g.reference, probes, rng=rng))
    stretch = np.quantile(spectral_norms(jacobians), list(map(float, QUANTILES)))
    return {
        "route": g.route,
        "cells": len(g.inner_mesh.cells),
        "one_to_one": g.one_to_one,
        "probes": probes,
        "det_error": float(volume_errors(jacobians).max()),
        "stretch_quantiles": dict(zip(QUANTILES, stretch.tolist(), strict=True)),
    }


def flow_facts(g: FlowMap) -> Facts:
    """Estimates of the paper's bound (3). JSON has no infinity, so each is given by its exponent."""
    regularity = g.regularity
    return {"velocity_gradient": regularity.gradient_norm, "log_gronwall": regularity.log_gronwall}


def lipschitz_facts(g: ChainMap) -> Facts:
    """A bound above the map's Lipschitz constant, and one below that of any map from the same reference."""
    least = lipschitz_lower_bound(g.domain, g.reference) if isinstance(g.reference, Ball | Box) else None
    return {"lipschitz_route": g.route, "lipschitz_bound": g.lipschitz, "least_lipschitz": least}


def run_notes(dim: int, parts: Sequence[Facts]) -> list[str]:
    """What a reader must know beside the table: each walk that has not mixed, and each bound that is missing."""
    notes, unmixed = [], [number for number, part in enumerate(parts) if not part["walk"]["converged"]]
    labels = [f"Part {number}: " if len(parts) > 1 else "" for number in range(len(parts))]
    for label, part in zip(labels, parts, strict=True):
        if cause := part.get("map_error"):
            notes.append(f"{label}There is no map, so the walk started from direct samples. {cause}")
        elif cause := part.get("path_error"):
            notes.append(f"{label}No path was found, so there is no Ω_t, and the map is the source map. {cause}")
        if cause := part.get("lipschitz_error"):
            notes.append(f"{label}There is no elastic map, so the paper's bounds are missing. {cause}")
    notes += [labels[number] + parts[number]["walk"]["verdict"] for number in unmixed[:MOST_COLUMNS]]
    if more := len(unmixed[MOST_COLUMNS:]):
        notes.append(f"Nor has the walk mixed in {more:,} more parts: see report.json.")
    if not unmixed:
        notes.append(f"The walk is proved to have mixed{' in every part' if len(parts) > 1 else ''}.")
    return notes + rejection_note(dim, parts[0])


def rejection_note(dim: int, part: Facts) -> list[str]:
    """If a step reaches most of the part, on average."""
    walk = part["walk"]
    if not walk["radius"]:
        return []
    log_room = log_unit_ball_volume(dim) + dim * log(walk["radius"]) - log(part["volume"])
    if not walk["acceptance"] or log(walk["acceptance"] * (1 + walk["lazy"])) + log_room < log(MOST_OF_A_PART):
        return []
    return ["A step reaches most of the shape, so the walk is nearly rejection sampling."]


def _figure(facts: Facts, name: str) -> str:
    return f"{facts['certificate'][name]['value']:.2g}"


def _power(exponent: float) -> str:
    return (
        _count(exp(exponent))
        if 5 < exponent < 100
        else f"{exp(exponent):.3g}"
        if exponent <= 5
        else f"e^{exponent:.0f}"
    )


def _count(value: float) -> str:
    return f"{value:,.0f}" if value < 1e7 else f"{value:.1e}"


ROWS: dict[str, Callable[[Facts], str]] = {
    "cells": lambda facts: f"{facts['cells']:,}",
    "time steps": lambda facts: f"{facts['time_steps']:,}",
    "Ω_t overlaps itself": lambda facts: f"from t = {facts['first_overlap']:.2f}" if facts["overlaps"] else "no",
    "det J error, sampled": lambda facts: f"{facts['det_error']:.1e}",
    "stretch, measured: 50%, 90%, 99%": lambda facts: ", ".join(
        f"{value:.3g}" for value in facts["stretch_quantiles"].values()
    ),
    "the paper's bound (3), estimate": lambda facts: _power(facts["velocity_gradient"]),
    "its sharper form, estimate": lambda facts: _power(facts["log_gronwall"]),
    "elastic map's stretch, proved bound": lambda facts: f"{facts['lipschitz_bound']:.3g}",
    "no map can be below": lambda facts: f"{facts['least_lipschitz']:.3g}",
    "samples": lambda facts: f"{facts['samples']:,}",
    "step radius": lambda facts: f"{facts['walk']['radius']:.3g}",
    "steps of each chain": lambda facts: f"{facts['walk']['steps']:,}",
    "acceptance": lambda facts: f"{facts['walk']['acceptance']:.2f}",
    "ESS, proved least": lambda facts: f"{int(facts['walk']['ess_bound']):,}",
    "ESS, estimate": lambda facts: f"{min(facts['walk']['ess']):,.0f}",
    "R-hat": lambda facts: f"{max(facts['walk']['rhat']):.3f}",
    "spectral gap, proved": lambda facts: " to ".join(
        _figure(facts, name) for name in ("gap_bound", "gap_upper_bound")
    ),
    "the paper's bound on it": lambda facts: _figure(facts, "map_gap_bound"),
    "steps to mix, bound": lambda facts: _count(facts["certificate"]["steps_bound"]["value"]),
    "steps to mix, estimate": lambda facts: _count(facts["certificate"]["steps_estimate"]["value"]),
}


def summary(domain: Facts, parts: Sequence[Facts], notes: Sequence[str] = ()) -> str:
    """A table with a column for each of the largest parts, and a row for each figure that any of them has."""
    shown, measure = parts[:MOST_COLUMNS], "area" if domain["dim"] == 2 else "volume"
    unit, power = domain["unit"], "²" if domain["dim"] == 2 else "³"
    names = {name: f"{name}, {unit}" if unit and name in LENGTHS else name for name in ROWS}
    table = [[names[name], *(_cell(row, facts) for facts in shown)] for name, row in ROWS.items()]
    table = [row for row in table if set(row[1:]) != {"-"}]
    if len(parts) > 1:
        shares = [f"{100 * facts['volume'] / domain['volume']:.3g}%" for facts in shown]
        table[:0] = [["part", *map(str, range(len(shown)))], [f"share of the {measure}", *shares]]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  " + "   ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in table]
    heading = f"{measure.capitalize()} {domain['volume']:.6g}{f' {unit}{power}' if unit else ''}"
    if len(parts) > 1:
        heading += f" in {len(parts):,} parts" + (f", the largest {len(shown)} shown" if parts[len(shown) :] else "")
    routes = Counter(facts["route"] for facts in parts if "route" in facts)
    lines += [
        f"Route{f' ({count:,} of the parts)' if len(routes) > 1 else ''}: {route}" for route, count in routes.items()
    ]
    if (route := parts[0].get("lipschitz_route")) and route not in routes:
        lines.append(f"Route of the elastic map: {route}")
    return "\n".join([heading, *lines, *domain["repairs"], *notes])


def _cell(row: Callable[[Facts], str], facts: Facts) -> str:
    try:
        return row(facts)
    except KeyError, TypeError:  # the figure is absent, or None
        return "-"
