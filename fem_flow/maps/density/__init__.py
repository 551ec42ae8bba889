"""From uniform points to a density."""
