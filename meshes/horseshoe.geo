// Three quarters of a ring, with rounded ends.
inner = 0.5; outer = 1; gap = Pi / 4;  // gap is half the angle of the opening
middle = (inner + outer) / 2; cap = (outer - inner) / 2;
Mesh.MeshSizeFromCurvature = 0;
Mesh.MeshSizeMax = 0.05;

Point(1) = {0, 0, 0};
Point(2) = {0, -outer, 0};
Point(3) = {0, -inner, 0};
For side In {0:1}
  s = 1 - 2 * side; k = 10 * (side + 1);
  x = s * Sin(gap); y = Cos(gap);
  Point(k) = {outer * x, outer * y, 0};
  Point(k + 1) = {middle * x, middle * y, 0};
  Point(k + 2) = {middle * x - s * cap * Cos(gap), middle * y + cap * Sin(gap), 0};
  Point(k + 3) = {inner * x, inner * y, 0};
  Circle(k) = {2, 1, k};
  Circle(k + 1) = {k, k + 1, k + 2};
  Circle(k + 2) = {k + 2, k + 1, k + 3};
  Circle(k + 3) = {k + 3, 1, 3};
EndFor
Curve Loop(1) = {10:13, -23:-20};
Plane Surface(1) = {1};
