"""From a boundary to a mesh. Nothing else uses gmsh."""
