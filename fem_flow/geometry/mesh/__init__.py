"""Simplicial meshes."""
