// Two unit balls, joined by a round bar.
SetFactory("OpenCASCADE");
radius = 1; bar = 0.4; centre = 1.4;
Mesh.MeshSizeFromCurvature = 14;
Mesh.MeshSizeMax = 0.22;

Sphere(1) = {-centre, 0, 0, radius};
Sphere(2) = {centre, 0, 0, radius};
Cylinder(3) = {-centre, 0, 0, 2 * centre, 0, 0, bar};
BooleanUnion { Volume{3}; Delete; }{ Volume{1, 2}; Delete; }
