// A band along two turns of an Archimedean spiral.
turns = 2; start = 0.5; pitch = 1; width = 0.6; steps = 80;

For k In {0:steps}
  angle = 2 * Pi * turns * k / steps;
  radius = start + pitch * angle / (2 * Pi);
  Point(1 + k) = {(radius + width) * Cos(angle), (radius + width) * Sin(angle), 0};
  Point(2 * steps + 2 - k) = {radius * Cos(angle), radius * Sin(angle), 0};
EndFor
corners = 2 * steps + 2;
For k In {1:corners}
  Line(k) = {k, k % corners + 1};
EndFor
Curve Loop(1) = {1:corners};
Plane Surface(1) = {1};
