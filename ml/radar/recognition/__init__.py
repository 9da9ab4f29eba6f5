"""wires.* and soil.*: training, scoring and applying classifiers of radar scans."""
