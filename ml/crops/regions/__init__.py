"""Regions of interest: which part of each photo is measured, and when the camera moved."""
