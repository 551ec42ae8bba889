"""Velocity fields and the two ODE integrators."""
