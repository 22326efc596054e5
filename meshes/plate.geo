// A 0.3 m by 0.2 m plate with a hole. The parts left and right of x = 0.12 are separate regions.
// gmsh -2 plate.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 0.12, 0.2};
Rectangle(2) = {0.12, 0, 0, 0.18, 0.2};
Disk(3) = {0.19, 0.1, 0, 0.025};
BooleanDifference(4) = {Surface{2}; Delete;}{Surface{3}; Delete;};
BooleanFragments{Surface{1, 4}; Delete;}{}
e = 1e-4;
Physical Surface("copper") = Surface In BoundingBox{-e, -e, -e, 0.12 + e, 0.2 + e, e};
Physical Surface("steel") = Surface In BoundingBox{0.12 - e, -e, -e, 0.3 + e, 0.2 + e, e};
Physical Curve("hole") = Curve In BoundingBox{0.16, 0.07, -e, 0.22, 0.13, e};
Physical Curve("clamp") = Curve In BoundingBox{-e, -e, -e, e, 0.2 + e, e};
Mesh.MeshSizeMax = 0.0075;
