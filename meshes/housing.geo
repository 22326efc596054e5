// The mid-surface of a cover of 120 by 80 by 40 mm with rounded edges, open at its foot. In metres.
// gmsh -2 housing.geo
SetFactory("OpenCASCADE");
Box(1) = {0, 0, -0.04, 0.12, 0.08, 0.08};
Fillet{1}{1:12}{0.012}
Box(100) = {-1, -1, -1, 2, 2, 1};
BooleanDifference{Volume{1}; Delete;}{Volume{100}; Delete;}
e = 1e-5;
floor() = Surface In BoundingBox{-1, -1, -e, 1, 1, e};
lid() = Surface In BoundingBox{-1, -1, 0.028 - e, 1, 1, 1};
walls() = Surface{:};
walls() -= {floor(), lid()};
Physical Surface("lid") = {lid()};
Physical Surface("walls") = {walls()};
Physical Curve("foot") = Curve In BoundingBox{-1, -1, -e, 1, 1, e};
Mesh.MeshSizeMax = 0.004;
