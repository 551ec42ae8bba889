// Three unit squares in an L.
x[] = {0, 2, 2, 1, 1, 0};
y[] = {0, 0, 1, 1, 2, 2};

For k In {1:6}
  Point(k) = {x[k - 1], y[k - 1], 0};
EndFor
For k In {1:6}
  Line(k) = {k, k % 6 + 1};
EndFor
Curve Loop(1) = {1:6};
Plane Surface(1) = {1};
