"""Dirichlet, flux and eigenvalue problems by finite elements."""
