"""What every map offers, in the user's coordinates. A construction supplies only the inner mathematics."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Arrays, Floats, as_rows
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.core.files import PathLike
from fem_flow.core.threads import in_chunks
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.protocol import Body
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.nearby import nearby_order
from fem_flow.maps.storage import write_arrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHUNK = 32_768
GRID_LINES, GRID_POINTS = 21, 400


class Map(ABC):
    """A map from one body onto another. Every kind but `DensityMap` keeps volume.

    Attributes:
        reference: The body from which it starts.
        domain: The body onto which it maps.
        dim: The dimension of both.
        route: A short text that says which construction made it.
    """

    kind: ClassVar[str]
    preserves_volume: ClassVar[bool] = True

    if TYPE_CHECKING:  # a subclass gives each as a field or as a property

        @property
        def reference(self) -> Body: ...

        @property
        def domain(self) -> Body: ...

        @property
        def route(self) -> str: ...

    @property
    def dim(self) -> int:
        return self.domain.dim

    @property
    def lipschitz(self) -> float | None:
        """An upper bound on |g(x) − g(y)| / |x − y|, or None if the construction gives none."""
        return None

    @property
    def inverse_lipschitz(self) -> float | None:
        """The same for the inverse, along paths within the domain."""
        return None

    @property
    def seam(self) -> float:
        """A bound on the distance from g to a continuous map with the constant `lipschitz`."""
        return 0.0

    @property
    def one_to_one(self) -> bool:
        """Whether it is known that no two points of the reference have the same image."""
        return False

    def __call__(self, points: ArrayLike) -> Floats:
        """The images of points. One outside the reference raises `OutsideError`.

        Args:
            points: (…, dim), in the reference.
        """
        return self._apply(self._forward, points, self._frames[0], self._frames[1].to_user)

    def inverse(self, points: ArrayLike) -> Floats:
        """The points of the reference that these points come from.

        Args:
            points: (…, dim), in the domain.
        """
        return self._apply(self._inverse, points, self._frames[1], self._frames[0].to_user)

    def jacobian(self, points: ArrayLike) -> Floats:
        """∂gᵢ/∂xⱼ, as (…, dim, dim).

        Args:
            points: (…, dim), in the reference.
        """
        ratio = self._frames[1].scale / self._frames[0].scale
        return self._apply(self._jacobian, points, self._frames[0], lambda matrices: ratio * matrices, rank=2)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the image of a square grid on the reference, and return the axes.

        Of a solid, it is the grid on a plane through the middle.

        Args:
            ax: matplotlib's axes. By default new ones are made.
        """
        from fem_flow.core.drawing import draw_lines

        if self.dim not in (2, 3):
            raise InputError(f"Only a map in 2D or 3D can be drawn, and this one is in {self.dim}D.")
        (lower, upper), shares = self.reference.bounds, np.linspace(0, 1, GRID_POINTS)
        lines = np.full((2, GRID_LINES, GRID_POINTS, self.dim), 0.5)
        for axis in range(2):
            lines[axis, :, :, axis], lines[axis, :, :, 1 - axis] = shares, np.linspace(0, 1, GRID_LINES)[:, None]
        points = (lower + lines * (upper - lower)).reshape(-1, self.dim)
        images, inside = np.full_like(points, np.nan), self.reference.contains(points)
        images[inside] = self(points[inside])
        ax = draw_lines(ax, images.reshape(-1, GRID_POINTS, self.dim), "tab:blue", 0.6)
        return self.domain.plot(ax) if isinstance(self.domain, Domain) and self.dim == 2 else ax

    def save(self, file: PathLike) -> None:
        """Write the map for `load_map`.

        Args:
            file: Its name, which usually ends in .npz.
        """
        write_arrays(file, self.kind, self._to_arrays())

    @property
    def _outgrows_cache(self) -> bool:
        """Whether the map's tables are so large that it pays to visit them in order."""
        return False

    @property
    def _frames(self) -> tuple[Frame, Frame]:
        """The frames in which the construction takes and gives points."""
        return self.reference.inner_frame, self.domain.inner_frame

    def _apply(
        self,
        inner: Callable[[Floats], Floats],
        points: ArrayLike,
        source: Frame,
        to_user: Callable[[Floats], Floats],
        rank: int = 1,
    ) -> Floats:
        given, shape = as_rows(points, self.dim)
        result = np.empty((len(given),) + (self.dim,) * rank)

        sort = len(given) > CHUNK and self._outgrows_cache

        def convert(chunk: slice) -> Any:
            values = source.to_inner(given[chunk])
            values = _nearby_together(inner, values) if sort else inner(values)
            outside = np.flatnonzero(np.isnan(values.reshape(len(values), -1)[:, 0]))
            if not len(outside):
                result[chunk] = to_user(values)
            return len(outside), outside[:1] + chunk.start

        misses = in_chunks(convert, len(given), 4 * CHUNK if sort else CHUNK)
        if count := sum(count for count, _ in misses):
            first = next(rows[0] for _, rows in misses if len(rows))
            name = "domain" if inner == self._inverse else "reference"
            raise OutsideError(
                f"{count:,} of {len(given):,} points lie outside the map's {name}; the first is row {first}, at "
                f"{given[first].tolist()}. Keep those for which g.{name}.contains(points) is true."
            )
        return result.reshape(shape + result.shape[1:])

    # The three below work in inner coordinates on one chunk of points, and give NaN for a point outside.

    @abstractmethod
    def _forward(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _inverse(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _jacobian(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _to_arrays(self) -> Arrays: ...

    @classmethod
    @abstractmethod
    def _from_arrays(cls, arrays: Arrays) -> Self: ...


def _nearby_together(inner: Callable[[Floats], Floats], points: Floats) -> Floats:
    some = points[:: len(points) // 256 + 1]
    order = nearby_order(points, some.min(axis=0), some.max(axis=0))
    values = np.concatenate(
        [inner(points.take(rows, axis=0)) for rows in np.array_split(order, len(order) // 4096 + 1)]
    )
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return values.take(places, axis=0)
