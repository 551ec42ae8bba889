"""A region of the plane or of space."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import MAX_CELLS, checked_count
from fem_flow.core.arrays import Bools, Floats, Ints, as_points, frozen
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.core.threads import in_chunks
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.boundary import surfaces
from fem_flow.geometry.domain.data import DomainData
from fem_flow.geometry.domain.from_shape import data_of
from fem_flow.geometry.globe import systems
from fem_flow.geometry.globe.ellipsoid import Ellipsoid
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.meshing import generate
from fem_flow.geometry.meshing.plane import DEFAULT_CELLS

if TYPE_CHECKING:
    import pyproj
    from matplotlib.axes import Axes

    from fem_flow.geometry.boundary.membership import Region
LEAST_CELLS = 200


class Domain:
    """A polygon or a polyhedron, perhaps with holes or in several parts. It is a `Body`.

    Members named `inner_…` are for the package itself, in coordinates where the domain has unit volume.

    Args:
        shape: A shapely polygon or multipolygon, a GeoDataFrame, a GeoSeries or anything with `__geo_interface__`, an
            (n, 2) ring, a closed surface as (vertices, faces), or a mesh from trimesh, meshio or scikit-fem.
        geographic: True means degrees on WGS 84, and an Ellipsoid means degrees on that. False takes the numbers as
            they stand. By default the coordinate system decides.
        crs: The coordinate system, by default the shape's own. If that is longitude and latitude, or a map whose scale
            of area varies over the shape, volumes and lengths are those on the ground, in metres.
    """

    _data: DomainData
    _meshes: dict[int | None, Mesh]

    def __init__(self, shape: object, geographic: bool | Ellipsoid | None = None, crs: object = None) -> None:
        if isinstance(shape, Domain):
            if (geographic and not shape.geographic) or crs is not None:
                raise InputError(
                    "This Domain is flat already, or has its system. Start from the shape that it came from."
                )
            shape = shape._data
        data = shape if isinstance(shape, DomainData) else data_of(shape, geographic, crs)
        vars(self).update(_data=data, _meshes={None: data.mesh} if data.mesh else {})

    @property
    def inner_frame(self) -> Frame:
        return self._data.frame

    @property
    def dim(self) -> int:
        return self._data.boundary.dim

    @property
    def volume(self) -> float:
        """The area, in the plane. For a shape that is measured on the ground, it is in square metres."""
        return self.inner_frame.scale**self.dim

    @cached_property
    def bounds(self) -> Floats:
        """(2, dim): the lower and the upper corner of the bounding box."""
        vertices = self.given_boundary[0]
        return frozen(np.array([vertices.min(axis=0), vertices.max(axis=0)]))

    @property
    def geographic(self) -> bool:
        """Whether its coordinates are degrees of longitude and latitude."""
        return self.inner_frame.geographic

    @property
    def crs(self) -> pyproj.CRS | None:
        """The system of its coordinates, in which the easting or the longitude comes first."""
        return None if (text := crs_of(self)) is None else systems.system_of(text)

    @property
    def unit(self) -> str | None:
        """That of `volume`'s lengths, of radii and of the like, if it is known."""
        if self.inner_frame.projection:
            return "m"
        return systems.unit_of(self._data.crs) if self._data.crs else self._data.unit

    @property
    def volume_error(self) -> float:
        """For a CAD model or a mesh of curved cells, `volume` over the curved shape's, less 1. Otherwise 0."""
        return self._data.volume_error

    @property
    def given_boundary(self) -> tuple[Floats, Ints]:
        """Vertices in the user's coordinates, and the outward edges or triangles on them, which are flat there."""
        boundary = (ground := self._data.ground or self._data).boundary
        vertices = self.inner_frame.to_user(boundary.vertices) if ground is self._data else boundary.vertices
        return frozen(vertices), frozen(boundary.facets)

    @property
    def repairs(self) -> tuple[str, ...]:
        """A sentence for each change that was made to the shape, beyond round-off."""
        return self._data.repairs

    @property
    def holes(self) -> int:
        """The number of holes in the plane, or of cavities in a solid."""
        return len(self._data.boundary.owners) - self._data.boundary.part_count

    @cached_property
    def genus(self) -> int:
        """The number of a solid's handles. It is 0 in the plane."""
        return surfaces.genus(self._data.boundary) if self.dim == 3 else 0

    @property
    def is_ball(self) -> bool:
        """Whether the domain is connected and has no hole, cavity or handle."""
        return len(self._data.boundary.owners) == 1 and self.genus == 0

    @property
    def parts(self) -> tuple[Domain, ...]:
        """The connected parts, the largest first. Parts that meet only at points, or along edges, are separate."""
        return (self,) if self._data.boundary.part_count == 1 else self._parts

    @property
    def inner_boundary(self) -> tuple[Floats, Ints]:
        """Vertices, and the outward edges or triangles on them."""
        return frozen(self._data.boundary.vertices), frozen(self._data.boundary.facets)

    @cached_property
    def inner_simplices(self) -> Mesh:
        """The cheapest exact decomposition into triangles or tetrahedra, whatever their shape."""
        return self._data.mesh or generate.decomposed(self._data.boundary)

    @cached_property
    def inner_region(self) -> Region:
        """The test of membership for inner points."""
        from fem_flow.geometry.boundary.membership import Region  # reading a shape needs no numba

        frame, boundary = self.inner_frame, self._data.boundary
        return Region(boundary.vertices, boundary.facets, replace(frame, margin=0.0).slack)

    def mesh(self, cells: int | None = None) -> Mesh:
        """A mesh of about `cells` well-shaped cells with the same boundary; a detailed boundary calls for more.

        The default is 2,000 in the plane and 4,000 in space. A domain that was made from a mesh gives that mesh.

        Args:
            cells: About how many cells to make.
        """
        return self.inner_frame.user_mesh(self.inner_mesh(cells))

    def inner_mesh(self, cells: int | None = None) -> Mesh:
        if cells is not None:
            cells = checked_count("cells", cells, MAX_CELLS)
        if cells not in self._meshes:
            self._meshes[cells] = generate.mesh_by_count(self._data.boundary, cells)
        return self._meshes[cells]

    def contains(self, points: ArrayLike) -> Bools:
        """For each point, whether it is inside, or on the boundary to round-off. A curved boundary counts as such.

        Args:
            points: (n, dim).
        """
        given = as_points(points, self.dim)
        if self._data.ground:
            return self._data.ground.contains(given)
        region, inside = self._true_region, np.empty(len(given), bool)
        region.contains(given[:0])  # builds its tables once, before the threads start

        def test(rows: slice) -> None:
            inside[rows] = region.contains(self.inner_frame.to_inner(given[rows]))

        in_chunks(test, len(given), 2**16)
        return inside

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the outline, or a solid's surface, and return the axes.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import draw_faces, draw_lines

        vertices, facets = self.given_boundary
        return (draw_lines if self.dim == 2 else draw_faces)(ax, vertices[facets])

    def to_arrays(self) -> dict[str, Any]:
        return self._data.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Domain:
        return cls(DomainData.from_arrays(arrays))

    @cached_property
    def _true_region(self) -> Region:
        """With room for a curved boundary, beyond its facets."""
        from fem_flow.geometry.boundary.membership import Region

        if not self._data.sag:
            return self.inner_region
        return Region(*self.inner_boundary, replace(self.inner_frame, margin=self._data.sag).slack)

    @cached_property
    def _parts(self) -> tuple[Domain, ...]:
        return tuple(sorted(map(Domain, self._data.parts()), key=lambda part: -part.volume))

    def __reduce__(self) -> tuple:
        return Domain.from_arrays, (self.to_arrays(),)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A Domain is immutable.")

    def __repr__(self) -> str:
        boundary, measure = self._data.boundary, "area" if self.dim == 2 else "volume"
        gaps = {"holes": self.holes} if self.dim == 2 else {"handles": self.genus, "cavities": self.holes}
        counts = {"parts": boundary.part_count, **gaps, "vertices": len(boundary.vertices)}
        facts = ", ".join(f"{name}={count}" for name, count in counts.items())
        return f"<Domain {'lon/lat' if self.geographic else f'{self.dim}D'}: {measure}={self.volume:.6g}, {facts}>"


def crs_of(body: object) -> str | None:
    """The coordinate system of any body, as text. Unlike `Domain.crs`, it does not load pyproj."""
    if not isinstance(body, Domain):
        return None
    projection = body.inner_frame.projection
    return body._data.crs or (systems.lon_lat_on(projection.ellipsoid) if projection else None)


def connected_domain(shape: object) -> Domain:
    """`shape` as a Domain, refused if it has several parts."""
    domain = shape if isinstance(shape, Domain) else Domain(shape)
    if len(domain.parts) > 1:
        raise ShapeError(
            f"A map needs a connected domain, and this one has {len(domain.parts):,} parts. Map each of domain.parts."
        )
    return domain


def cells_of_parts(domain: Domain, cells: int | None) -> list[int | None]:
    """How many cells to ask for in each part. None leaves it to the part: a solid's surface calls for its own."""
    if cells is None and domain.dim == 3:
        return [None] * len(domain.parts)
    most = DEFAULT_CELLS if cells is None else checked_count("cells", cells, MAX_CELLS)
    largest, *others = (part.volume for part in domain.parts)
    return [cells, *(max(round(most * volume / largest), min(most, LEAST_CELLS)) for volume in others)]
