"""Georeferencing scanned sheets: control points, transforms, grid crosses and warping."""
