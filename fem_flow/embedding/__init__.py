"""A domain's mesh, laid over the reference."""
