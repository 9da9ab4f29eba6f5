"""A fast solver for small objects in flat, uniform soil."""
