"""The elastic energy of a mesh, and its minimisation."""
