// A solid tube, bent through half a turn.
SetFactory("OpenCASCADE");
bend = 1; radius = 0.4;
Mesh.MeshSizeFromCurvature = 18;

Torus(1) = {0, 0, 0, bend, radius, Pi};
