"""Processing steps, recipes and the hyperbola fit."""
