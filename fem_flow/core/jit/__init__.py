"""All that is about numba."""
