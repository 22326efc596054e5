// An angle bracket with a hole in its foot.
// gmsh -3 bracket.geo
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 0.6, 0.25};
Box(2) = {0, 0, 0, 0.25, 0.6, 0.8};
BooleanUnion(3) = {Volume{1}; Delete;}{Volume{2}; Delete;};
Cylinder(4) = {0.75, 0.3, -1, 0, 0, 2, 0.1};
BooleanDifference(5) = {Volume{3}; Delete;}{Volume{4}; Delete;};
Physical Volume("bracket") = {5};
Mesh.MeshSizeMax = 0.065;
