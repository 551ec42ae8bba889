"""The piecewise-affine correction of volumes."""
