// A star with five points.
tips = 5; outer = 1; inner = 0.45;

For k In {1:2 * tips}
  radius = k % 2 ? outer : inner;
  Point(k) = {-radius * Sin((k - 1) * Pi / tips), radius * Cos((k - 1) * Pi / tips), 0};
EndFor
For k In {1:2 * tips}
  Line(k) = {k, k % (2 * tips) + 1};
EndFor
Curve Loop(1) = {1:2 * tips};
Plane Surface(1) = {1};
