"""The plain data behind a domain."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fem_flow.core.graphs import components
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary.boundary import Boundary
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

if TYPE_CHECKING:
    from fem_flow.geometry.globe.lon_lat import LonLatRegion
    from fem_flow.geometry.globe.projected import ProjectedRegion

    Ground = LonLatRegion | ProjectedRegion


@dataclass(frozen=True, eq=False)
class DomainData:
    """A `boundary` in the inner coordinates of `frame`, with the `mesh` or the `ground` that it came from.

    The boundary of a curved shape is cut into flat facets. The true one then lies within `sag` of it, in the user's
    units, and `volume_error` is the facets' volume over the true one, less 1.
    """

    frame: Frame
    boundary: Boundary
    mesh: Mesh | None = None
    ground: Ground | None = None
    repairs: tuple[str, ...] = ()
    crs: str | None = None
    unit: str | None = None
    sag: float = 0.0
    volume_error: float = 0.0

    @classmethod
    def of_ground(cls, ground: Ground) -> DomainData:
        boundary, projection, margin = ground.flattened()
        return cls(Frame(np.zeros(2), 1.0, projection, margin), boundary, ground=ground).normalised()

    def normalised(self) -> DomainData:
        """The same region, in the frame that centres it and gives it unit volume."""
        frame, vertices = self.frame, self.boundary.vertices
        origin = frame.origin + frame.scale * (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        shift = (origin - frame.origin) / frame.scale  # after rounding, which can be coarse far from zero
        ratio = float(self.boundary.part_volumes.sum() ** (1 / self.boundary.dim))
        return replace(
            self,
            frame=replace(frame, origin=origin, scale=frame.scale * ratio),
            boundary=self.boundary.moved((vertices - shift) / ratio),
            mesh=self.mesh and self.mesh.moved((self.mesh.points - shift) / ratio),
        )

    def parts(self) -> list[DomainData]:
        """The connected parts, each in a frame of its own."""
        if self.boundary.part_count == 1:
            return [self]
        if self.ground and len(grounds := self.ground.parts()) > 1:
            parts = [part for ground in grounds for part in DomainData.of_ground(ground).parts()]
        else:
            boundaries = [self.boundary.part(k) for k in range(self.boundary.part_count)]
            parts = [DomainData(self.frame, part, self._mesh_within(part)).normalised() for part in boundaries]
        return [
            replace(part, crs=self.crs, unit=self.unit, sag=self.sag, volume_error=self.volume_error) for part in parts
        ]

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"frame": self.frame.to_arrays(), "boundary": asdict(self.boundary)}
        if self.mesh:
            arrays["mesh"] = {"points": self.mesh.points, "cells": self.mesh.cells}
        if self.ground:
            arrays["ground"] = asdict(self.ground.boundary)
        facts = {"crs": self.crs or "", "unit": self.unit or "", "sag": self.sag, "volume_error": self.volume_error}
        return arrays | facts | {"repairs": np.array(self.repairs, dtype=str)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> DomainData:
        frame, mesh = Frame.from_arrays(arrays["frame"]), None
        ground: Ground | None = None
        if "mesh" in arrays:
            mesh = Mesh(arrays["mesh"]["points"], Topology(arrays["mesh"]["cells"]))
        if frame.projection and frame.projection.chart and "ground" in arrays:
            from fem_flow.geometry.globe.projected import ProjectedRegion

            ground = ProjectedRegion(Boundary(**arrays["ground"]), frame.projection.chart)
        elif frame.projection and "ground" in arrays:
            from fem_flow.geometry.globe.lon_lat import LonLatRegion

            ground = LonLatRegion(Boundary(**arrays["ground"]), frame.projection.west, frame.projection.ellipsoid)
        repairs = tuple(map(str, arrays.get("repairs", ())))
        crs, unit = (str(arrays.get(name, "")) or None for name in ("crs", "unit"))
        sag, volume_error = (float(arrays.get(name, 0)) for name in ("sag", "volume_error"))
        return cls(frame, Boundary(**arrays["boundary"]), mesh, ground, repairs, crs, unit, sag, volume_error)

    def _mesh_within(self, part: Boundary) -> Mesh | None:
        """The connected piece of the mesh that has the part's volume and extent."""
        if self.mesh is None:
            return None
        mesh, volume = self.mesh, part.part_volumes[0]
        pieces = components(len(mesh.cells), mesh.topology.inner_pairs)
        for piece in np.flatnonzero(abs(np.bincount(pieces, mesh.volumes) / volume - 1) < 1e-9):
            cells = mesh.cells[pieces == piece]
            if np.allclose(mesh.points[cells].min(axis=(0, 1)), part.vertices.min(axis=0), rtol=0, atol=1e-9):
                return Mesh.from_cells(mesh.points, cells)
        return None
