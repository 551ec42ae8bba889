"""Readers of shapes and points."""

from fem_flow.io.read.points import point_chunks

__all__ = ["point_chunks"]
