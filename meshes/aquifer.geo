// An aquifer between a river in the west and a lake in the east, in metres.
// gmsh -2 aquifer.geo
Point(1) = {0, 0, 0};       Point(2) = {1900, -150, 0};  Point(3) = {2100, 500, 0};
Point(4) = {2000, 1200, 0}; Point(5) = {150, 1350, 0};   Point(6) = {-120, 650, 0};
Line(1) = {1, 2};  Spline(2) = {2, 3, 4};  Line(3) = {4, 5};  Spline(4) = {5, 6, 1};
Curve Loop(1) = {1, 2, 3, 4};
Plane Surface(1) = {1};
Physical Surface("aquifer") = {1};
Physical Curve("lake") = {2};
Physical Curve("river") = {4};
Mesh.MeshSizeMax = 55;
