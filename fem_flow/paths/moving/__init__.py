"""Paths that follow a boundary in motion."""
