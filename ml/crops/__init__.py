"""Crop growth stages from field photos."""
