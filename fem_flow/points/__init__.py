"""Uniform, quasi-random and blue-noise point sets, and their spectra."""
