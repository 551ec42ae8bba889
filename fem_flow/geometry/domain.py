"""A region of the plane or of space."""

from __future__ import annotations

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Bools, Floats, Ints, as_points, frozen
from fem_flow.core.limits import MAX_CELLS, checked_count
from fem_flow.core.threads import in_chunks
from fem_flow.geometry import outline, plane_meshing
from fem_flow.geometry.boundary import Boundary
from fem_flow.geometry.frame import Frame
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.polygon_repair import tidy_boundary, valid_region


class Domain:
    def __init__(self, shape: Any) -> None:
        self._given = None
        self._meshes: dict = {}
        self.repairs: tuple = ()
        self.geographic = False
        if isinstance(shape, Mesh):
            frame = Frame.centred(2)
            boundary = outline.from_polygons(outline.enclosed(shape.points, shape.topology.boundary))
            self._settle(frame, boundary)
            self._given = shape.moved(self.frame.to_inner(shape.points))
            return
        polygons = outline.polygons_in(shape if isinstance(shape, shapely.Geometry) else shapely.Polygon(shape))
        polygons, repairs = valid_region(polygons, str)
        boundary = outline.from_polygons(polygons)
        frame = Frame((boundary.vertices.min(0) + boundary.vertices.max(0)) / 2, 1.0)
        self.repairs = tuple(repairs)
        self._settle(frame, tidy_boundary(frame.to_inner(boundary.vertices), boundary.facets))

    def _settle(self, frame: Frame, boundary: Boundary) -> None:
        origin = frame.to_user((boundary.vertices.min(0) + boundary.vertices.max(0)) / 2)
        ratio = float(boundary.part_volumes.sum() ** (1 / boundary.dim))
        self.frame = Frame(origin, frame.scale * ratio)
        self._boundary = boundary.moved((boundary.vertices - frame.to_inner(origin)) / ratio)

    @property
    def dim(self) -> int:
        return self._boundary.dim

    @property
    def volume(self) -> float:
        return self.frame.scale**self.dim

    @property
    def bounds(self) -> Floats:
        return self.frame.to_user(np.array([self._boundary.vertices.min(0), self._boundary.vertices.max(0)]))

    @property
    def boundary(self) -> tuple[Floats, Ints]:
        return frozen(self._boundary.vertices), frozen(self._boundary.facets)

    @property
    def is_ball(self) -> bool:
        return len(self._boundary.owners) == 1

    @cached_property
    def parts(self) -> tuple[Domain, ...]:
        if self._boundary.part_count == 1:
            return (self,)
        parts = []
        for k in np.argsort(-self._boundary.part_volumes):
            part = object.__new__(Domain)
            part.__dict__.update(_given=None, _meshes={}, repairs=(), geographic=False)
            part._settle(self.frame, self._boundary.part(k))
            parts.append(part)
        return tuple(parts)

    @cached_property
    def simplices(self) -> Mesh:
        return self._given or outline.triangulated(self._boundary)

    def mesh(self, cells: int | None = None) -> Mesh:
        if cells is None and self._given:
            return self._given
        if cells not in self._meshes:
            self._meshes[cells] = plane_meshing.mesh_by_count(
                self._boundary, cells and checked_count("cells", cells, MAX_CELLS)
            )
        return self._meshes[cells]

    def contains(self, points: ArrayLike) -> Bools:
        given, locate = as_points(points, self.dim), self.simplices.locator
        inside = np.empty(len(given), bool)

        def test(chunk: slice) -> None:
            inside[chunk] = locate(self.frame.to_inner(given[chunk]), self.frame.slack)[0] >= 0

        in_chunks(test, len(given))
        return inside

    def to_arrays(self) -> dict[str, Any]:
        return {"frame": self.frame.to_arrays(), "boundary": asdict(self._boundary)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Domain:
        domain = object.__new__(cls)
        domain.__dict__.update(_given=None, _meshes={}, repairs=(), geographic=False)
        domain.frame, domain._boundary = Frame.from_arrays(arrays["frame"]), Boundary(**arrays["boundary"])
        return domain
