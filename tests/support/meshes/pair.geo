// Two unit squares side by side: triangles of steel, and quadrilaterals of copper.
Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {2, 0, 0};
Point(4) = {2, 1, 0}; Point(5) = {1, 1, 0}; Point(6) = {0, 1, 0};
Line(1) = {1, 2}; Line(2) = {2, 3}; Line(3) = {3, 4}; Line(4) = {4, 5};
Line(5) = {5, 6}; Line(6) = {6, 1}; Line(7) = {2, 5};
Curve Loop(1) = {1, 7, 5, 6}; Plane Surface(1) = {1};
Curve Loop(2) = {7, -4, -3, -2}; Plane Surface(2) = {2};
Transfinite Curve{:} = 3; Transfinite Surface{:}; Recombine Surface{2};
Physical Surface("steel", 1) = {1}; Physical Surface("copper", 2) = {2}; Physical Surface(3) = {1, 2};
Physical Curve("cold", 4) = {6}; Physical Curve("joint", 5) = {7};
