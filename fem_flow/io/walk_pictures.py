"""Pictures of a walk, and of how fast it mixes."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.io.sheet import save_figure
from fem_flow.theory.certificate import Certificate
from fem_flow.walks.chains import Chains
from fem_flow.walks.drawing import MOST_CHAINS, axis_labels, draw_chains, draw_mode
from fem_flow.walks.gap.bracket import refined_bracket
from fem_flow.walks.gap.cells import spacing_for

MOST_TRACES = 4
TRACE_DRAWS = 1000
MODE_RADIUS = 0.2  # times the side of a cube of the volume: short enough to feel a neck
LEAST_REACH = 4  # cells to a step, with fewer of which the mode is not resolved
MODE_CELLS = {2: 10_000, 3: 20_000}


def write_trace_picture(file: PathLike, chains: Chains, body: Body | None = None) -> None:
    """Draw each coordinate against the step, beside each chain's histogram. Of many, it takes the worst mixed.

    Args:
        file: A PNG, SVG or PDF file.
        chains: The result of a walk.
        body: The one that was walked in, which gives the coordinates their names.
    """
    _, draws, dim = chains.draws.shape
    shown = np.sort(np.argsort(chains.ess)[:MOST_TRACES])
    kept = np.arange(0, draws, -(-draws // TRACE_DRAWS))
    figure = Figure(figsize=(9, 0.9 + 1.7 * len(shown)), layout="constrained")
    rows = figure.subplots(len(shown), 2, squeeze=False, sharey="row", width_ratios=[5, 1])
    for (trace, side), axis in zip(rows, shown, strict=True):
        values = chains.draws[:MOST_CHAINS, :, axis]
        edges = np.histogram_bin_edges(values, 30)
        trace.plot((kept + 1) * float(chains.thin), values[:, kept].T, linewidth=0.5, alpha=0.75)
        for chain in values:
            side.stairs(np.histogram(chain, edges)[0], edges, orientation="horizontal")
        trace.set(ylabel=axis_labels(body, dim)[axis], xmargin=0)
        trace.set_title(f"R-hat {chains.rhat[axis]:.3f}, ESS {chains.ess[axis]:,.0f}", loc="right", fontsize=9)
        side.set_xticks([])
    rows[-1, 0].set_xlabel("steps after the warm-up")
    figure.suptitle(f"{_title(chains)}. {chains.verdict.partition(':')[0]}.")
    save_figure(file, figure, 120)


def write_sample_picture(file: PathLike, chains: Chains, body: Body | None = None) -> None:
    """Draw a walk's draws. Above two dimensions, it shows their shadows on three coordinate planes.

    Args:
        file: A PNG, SVG or PDF file.
        chains: The result of a walk.
        body: The one that was walked in. If it is a Domain, its outline is drawn.
    """
    dim = chains.draws.shape[2]
    if dim < 2:
        raise InputError("A picture of the draws needs two dimensions. The trace picture has their histogram.")
    planes = list(combinations(range(min(dim, 3)), 2))
    figure = Figure(figsize=(7, 6) if dim == 2 else (12, 4.6), layout="constrained")
    for axes, plane in zip(figure.subplots(1, len(planes), squeeze=False)[0], planes, strict=True):
        draw_chains(axes, chains.draws, body or chains.setting.domain, plane)
    figure.suptitle(_title(chains))
    save_figure(file, figure, 120)


def write_mixing_picture(file: PathLike, certificate: Certificate) -> None:
    """Draw the bounds on the gap against the radius, beside the slowest mode of short steps: where they stick.

    Args:
        file: A PNG, SVG or PDF file.
        certificate: The result of `certify`.
    """
    if (domain := certificate.domain) is None:
        raise InputError("The mixing picture needs the certificate of a Domain, or of a map onto one.")
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    curves, picture = figure.subplots(1, 2)
    certificate.plot(curves)
    radius = max(MODE_RADIUS, LEAST_REACH * spacing_for(domain, MODE_CELLS[domain.dim])) * domain.inner_frame.scale
    bracket = refined_bracket(domain, radius, MODE_CELLS[domain.dim])
    assert bracket.cells and bracket.mode is not None  # so short a step cannot span the domain
    draw_mode(picture, domain, bracket.cells, bracket.mode)
    picture.set_title(f"The slowest mode at radius {radius:.3g}: red and blue mix last", fontsize=11)
    save_figure(file, figure, 110)


def _title(chains: Chains) -> str:
    radius = "" if chains.radius is None else f", radius {chains.radius:.3g}"
    return f"{chains.walk.capitalize()}, {len(chains.draws)} chains{radius}, acceptance {chains.acceptance:.2f}"
