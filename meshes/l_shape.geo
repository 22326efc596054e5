// The unit square without its upper right quarter.
// gmsh -2 l_shape.geo
SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 1, 1};
Rectangle(2) = {0.5, 0.5, 0, 1, 1};
BooleanDifference(3) = {Surface{1}; Delete;}{Surface{2}; Delete;};
Physical Surface("body") = {3};
Mesh.MeshSizeMax = 0.05;
