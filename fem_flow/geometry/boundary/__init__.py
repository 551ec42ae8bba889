"""Closed rings and surfaces, with no mesh inside."""
