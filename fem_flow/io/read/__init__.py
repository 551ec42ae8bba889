"""Readers of shapes and points."""
