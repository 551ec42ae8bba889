"""From an embedding to an exact map: balance its volumes, and let a shift take up the rest."""

from dataclasses import dataclass, replace

import numpy as np

from fem_flow.core.errors import ConvergenceError
from fem_flow.core.progress import report
from fem_flow.embedding.candidates import ATTEMPTS, NEXT_BALANCE
from fem_flow.embedding.elasticity.balance import Balance
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.geometry.mesh.refine import quarter
from fem_flow.maps.shift.leg import CorrectedLeg

# The next three are ratios of the map's stretch to that of its embedding, which the shift can only add to.
UNNOTICED = 1.01  # a cell that stays below this is not spared
NEAR_ENOUGH = 1.03  # below it, no further round is made
GOOD_ENOUGH = {2: 1.5, 3: 4.0}  # below it, no further attempt is made. A solid's slivers always add more.
WORST_SHARE = 0.3  # cells below this share of the worst stretch wait their turn, or all would be spared alike
MOST_HARM = 4.0  # a round divides a cell's flux by at most about this, lest the flux only move to the next cell
PATIENCE, LEAST_GAIN = 2, 0.02  # the rounds end when this many in a row have not gained this share of the stretch
MAX_ROUNDS = 12  # most shapes take one to three
REROUTINGS, WORTH_REROUTING = {2: 0, 3: 3}, 0.95  # in a round: so many at most, while each leaves at most this share
QUARTERED = (4.0, 8.0)  # exponents (q, k) after quartering: low enough for one step to balance the finer mesh


@dataclass(frozen=True, eq=False)
class Corrected:
    leg: CorrectedLeg
    embedding: Embedding

    @property
    def stretch(self) -> float:
        return float(self.leg.stretches.max())


def exact_leg(embedding: Embedding, levels: int = 0) -> tuple[CorrectedLeg, str]:
    """Improve an embedding, quarter its cells `levels` times, and correct its volumes. Also gives the route."""
    found: dict[str, Corrected] = {}
    for name, attempt in ATTEMPTS.items():
        if balance := attempt(embedding):
            found[name] = result = _corrected(balance)
            if result.stretch < GOOD_ENOUGH[embedding.mesh.dim] * result.embedding.strain.stretch.max():
                break
    if not found:
        raise _unbalanced()
    name = min(found, key=lambda name: found[name].stretch)
    best = found[name]
    for _ in range(levels):
        finer = Balance.of(best.embedding.refined(*quarter(best.embedding.mesh)), *QUARTERED)
        if not (balance := finer.stepped().settled(NEXT_BALANCE)).can_shift:
            raise _unbalanced()
        best = _corrected(balance)
    return best.leg, "; ".join([name, *best.embedding.caps])


def _corrected(balance: Balance) -> Corrected:
    """The best of some rounds, each of which leaves less flux to the cells that the last one's shift stretched."""
    found: list[Corrected] = []
    for count in range(MAX_ROUNDS):
        report("Correcting the volumes", count)
        own = balance.embedding.strain.stretch
        found.append(last := _rerouted(balance))
        stretches = [result.stretch for result in found]
        stalled = min(stretches[-PATIENCE:]) > (1 - LEAST_GAIN) * min(stretches[:-PATIENCE], default=np.inf)
        if stalled or last.stretch < NEAR_ENOUGH * own.max():
            break
        balance = _sparing(balance, last).stepped().settled(NEXT_BALANCE)
        if not balance.can_shift:
            break
    else:
        found = [replace(result, embedding=result.embedding.capped("correction", MAX_ROUNDS)) for result in found]
    return min(found, key=lambda result: result.stretch)


def _rerouted(balance: Balance) -> Corrected:
    """With the mesh held still, sparing a cell costs a solid far less than a step does, and cannot upset it."""
    embedding = balance.embedding
    found: list[Corrected] = []
    for _ in range(1 + REROUTINGS[embedding.mesh.dim]):
        if found and not (balance := _sparing(balance, found[-1])).can_shift:
            break
        found.append(Corrected(CorrectedLeg.of(embedding.reference_mesh, embedding.mesh, balance.fluxes), embedding))
        if len(found) > 1 and found[-1].stretch > WORTH_REROUTING * found[-2].stretch:
            break
    return min(found, key=lambda result: result.stretch)


def _sparing(balance: Balance, last: Corrected) -> Balance:
    own = balance.embedding.strain.stretch
    unnoticed = max(UNNOTICED * own.max(), WORST_SHARE * last.stretch)
    harm = np.clip((last.leg.stretches - own) / (unnoticed - own), 1, MOST_HARM)
    return replace(balance, care=balance.care * harm**2)


def _unbalanced() -> ConvergenceError:
    return ConvergenceError(
        "The embedding's volumes could not be made exact: the shape may have a very narrow neck. Use potential_map."
    )
