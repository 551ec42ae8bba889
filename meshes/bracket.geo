// An angle bracket: two plates at a right angle, a rib between them, and two bolt holes in each plate.
SetFactory("OpenCASCADE");

length = 4;
width = 3;
height = 3;
thickness = 0.5;
bolt = 0.3; // the radius of a hole

Box(1) = {0, 0, 0, length, width, thickness};
Box(2) = {0, 0, 0, thickness, width, height};
Wedge(3) = {0, 0, 0, 2.4, 2.4, thickness};
Rotate {{1, 0, 0}, {0, 0, 0}, Pi / 2} { Volume{3}; }
Translate {0, (width + thickness) / 2, 0} { Volume{3}; }
BooleanUnion(4) = { Volume{1}; Delete; }{ Volume{2, 3}; Delete; };

For side In {0:1}
  y = width * (0.22 + 0.56 * side);
  Cylinder(10 + side) = {length - 0.9, y, -1, 0, 0, 2, bolt};
  Cylinder(20 + side) = {-1, y, height - 0.8, 2, 0, 0, bolt};
EndFor
BooleanDifference(5) = { Volume{4}; Delete; }{ Volume{10, 11, 20, 21}; Delete; };
