"""Polygons and polyhedra, from the shapes that users bring."""
