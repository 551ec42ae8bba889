"""The only modules that touch gmsh. They run in the child process, and take and return plain arrays."""
