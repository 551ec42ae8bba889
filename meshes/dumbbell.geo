// Two unit disks, joined by a neck whose width is a tenth of their radius.
SetFactory("OpenCASCADE");
radius = 1; neck = radius / 10; centre = 1.25;
Mesh.MeshSizeFromCurvature = 72;

Disk(1) = {-centre, 0, 0, radius};
Disk(2) = {centre, 0, 0, radius};
Rotate {{0, 0, 1}, {centre, 0, 0}, Pi} { Surface{2}; }  // so that the two lobes are cut into edges alike
Rectangle(3) = {-centre, -neck / 2, 0, 2 * centre, neck};
BooleanUnion { Surface{3}; Delete; }{ Surface{1, 2}; Delete; }
