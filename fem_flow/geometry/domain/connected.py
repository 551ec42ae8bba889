"""The check that an argument is one connected domain."""

from typing import Any

from fem_flow.core.errors import ShapeError
from fem_flow.geometry.domain.domain import Domain


def connected_domain(shape: Any) -> Domain:
    """`shape` as a Domain, refused if it has several parts."""
    domain = shape if isinstance(shape, Domain) else Domain(shape)
    if len(domain.parts) > 1:
        raise ShapeError(
            f"A map needs a connected domain, and this one has {len(domain.parts):,} parts. Map each of domain.parts."
        )
    return domain
