"""The argument that both kinds of map take: a domain, or a path to it."""

from fem_flow.core.errors import InputError
from fem_flow.geometry.domain.domain import Domain
from fem_flow.paths.path import DomainPath


def as_path(domain_or_path: Domain | DomainPath, cells: int | None) -> DomainPath:
    if not isinstance(domain_or_path, DomainPath):
        return DomainPath.from_target(domain_or_path, cells)
    if cells is not None:
        raise InputError("A path has its meshes already. Give cells= where the path is made.")
    return domain_or_path
