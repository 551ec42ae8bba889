// A 2 x 1 x 1 block with a square notch across its top. Its volume is 1.75.
SetFactory("OpenCASCADE");

Box(1) = {0, 0, 0, 2, 1, 1};
Box(2) = {0.75, 0, 0.5, 0.5, 1, 0.5};
BooleanDifference { Volume{1}; Delete; }{ Volume{2}; Delete; }
