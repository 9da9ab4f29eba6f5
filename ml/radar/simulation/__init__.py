"""Scenes in gprMax's language, and their 2-D FDTD simulation."""
