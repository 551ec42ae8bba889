"""Pictures of a walk. Each chain has its own colour, so chains that stay apart are plain to see."""

from itertools import combinations

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.core.files import PathLike
from fem_flow.geometry.bodies.protocol import Body, is_geographic
from fem_flow.geometry.domain.domain import Domain
from fem_flow.io.sheet import save_figure
from fem_flow.walks.chains import Chains

MOST_CHAINS = 8
MOST_TRACES = 4
TRACE_DRAWS = 1000
SAMPLE_DRAWS = 12_000


def write_trace_picture(file: PathLike, chains: Chains, body: Body | None = None) -> None:
    """Each coordinate against the step, beside each chain's histogram. Of many coordinates, the worst mixed."""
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
        trace.set(ylabel=_names(body, dim)[axis], xmargin=0)
        trace.set_title(f"R-hat {chains.rhat[axis]:.3f}, ESS {chains.ess[axis]:,.0f}", loc="right", fontsize=9)
        side.set_xticks([])
    rows[-1, 0].set_xlabel("steps after the warm-up")
    figure.suptitle(f"{_title(chains)}. {chains.verdict.partition(':')[0]}.")
    save_figure(file, figure, 120)


def write_sample_picture(file: PathLike, chains: Chains, body: Body | None = None) -> None:
    """The draws, within the outline of a Domain. Above two dimensions, their shadows on three coordinate planes."""
    count, draws, dim = chains.draws[:MOST_CHAINS].shape
    if dim < 2:
        raise InputError("A picture of the draws needs two dimensions. The trace picture has their histogram.")
    points = chains.draws[:count, :: -(-count * draws // SAMPLE_DRAWS)]
    points = points.reshape(-1, dim)
    facets = _facets(body)
    planes = list(combinations(range(min(dim, 3)), 2))
    if isinstance(body, Domain) and body.geographic:
        points, facets = _unwrapped(body, points), _unwrapped(body, facets)
    figure = Figure(figsize=(7, 6) if dim == 2 else (12, 4.6), layout="constrained")
    for axes, (a, b) in zip(figure.subplots(1, len(planes), squeeze=False)[0], planes, strict=True):
        if dim == 2:
            axes.add_collection(LineCollection(list(facets), colors="0.15", linewidths=0.8, zorder=3))
        elif len(facets):
            axes.add_collection(PolyCollection(list(facets[..., [a, b]]), color="0.9", rasterized=True))
        for chain in np.split(points, count):
            axes.plot(chain[:, a], chain[:, b], ".", markersize=3, markeredgewidth=0, alpha=0.7)
        aspect = 1 / max(np.cos(np.radians(points[:, 1].mean())), 0.1) if is_geographic(body) else 1
        axes.set(xlabel=_names(body, dim)[a], ylabel=_names(body, dim)[b])
        axes.set_aspect(aspect, adjustable="box" if is_geographic(body) else "datalim")
    figure.suptitle(_title(chains))
    save_figure(file, figure, 120)


def _facets(body: Body | None) -> Floats:
    """(facets, corners, dim), in the user's coordinates."""
    if not isinstance(body, Domain):
        return np.empty((0, 2, 2))
    vertices, facets = body.inner_boundary
    return body.inner_frame.to_user(np.array(vertices))[facets]


def _unwrapped(domain: Domain, points: Floats) -> Floats:
    """Longitudes within 180° of the domain's middle, less the edges of a ring round a pole that span the cut."""
    middle = domain.inner_frame.to_user(np.zeros((1, 2)))[0, 0]
    points = points.copy()
    points[..., 0] = (points[..., 0] - middle + 180) % 360 + middle - 180
    return points[np.ptp(points[..., 0], axis=1) < 180] if points.ndim == 3 else points


def _names(body: Body | None, dim: int) -> list[str]:
    if is_geographic(body):
        return ["longitude", "latitude"]
    return list("xyz") if dim <= 3 else [f"x[{axis}]" for axis in range(dim)]


def _title(chains: Chains) -> str:
    radius = "" if chains.radius is None else f", radius {chains.radius:.3g}"
    return f"{chains.walk.capitalize()}, {len(chains.draws)} chains{radius}, acceptance {chains.acceptance:.2f}"
