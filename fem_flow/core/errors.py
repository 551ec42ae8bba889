"""Every error that the package raises on purpose. A message names the cause and the remedy."""


class FemFlowError(Exception):
    """The base of all the errors below."""


class InputError(FemFlowError, ValueError):
    """An argument that makes no sense."""


class ShapeError(InputError):
    """A shape that bounds no region, or not one that the operation can take."""


class OutsideError(InputError):
    """Points that lie outside the body where they must be."""


class LimitError(InputError):
    """A size past one of the stated limits."""


class FileError(FemFlowError):
    """A file that cannot be read or written."""


class MeshingError(FemFlowError):
    """The mesher is missing, or failed on a valid shape."""


class ConvergenceError(FemFlowError):
    """A numerical method that did not reach a result it can vouch for."""
