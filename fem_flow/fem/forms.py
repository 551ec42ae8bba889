"""Every weak form that the package solves, for scikit-fem. u is the unknown, v the test function and w the data."""

from skfem import BilinearForm, LinearForm
from skfem.helpers import dot, grad

laplace = BilinearForm(lambda u, v, w: dot(grad(u), grad(v)))
"""∫ ∇u·∇v: the left side of the Dirichlet, stream-function and Neumann problems."""

mass = BilinearForm(lambda u, v, w: u * v)
"""∫ u v: the right side of the eigenvalue problem."""

source = LinearForm(lambda v, w: -w.m * v)
"""−∫ m v: the load of Δu = m."""

weak_source = LinearForm(lambda v, w: dot(grad(w.c), grad(v)))
"""∫ ∇c·∇v: the same for m = Δc, by parts, where v vanishes on the boundary."""

boundary_flux = LinearForm(lambda v, w: w.g * v)
"""∮ g v: the load of ∂u/∂n = g."""
