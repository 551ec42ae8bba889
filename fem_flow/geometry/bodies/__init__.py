"""Convex bodies, and what every body offers."""
