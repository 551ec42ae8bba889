"""Domains, convex bodies, simplicial meshes and point location."""
