"""Readers of shapes and points."""

import fem_flow


def __getattr__(name: str) -> object:
    """`point_chunks` is public here too. It loads on first use, so that a child process imports only its own job."""
    if name != "point_chunks":
        raise AttributeError(name)
    return fem_flow.point_chunks
