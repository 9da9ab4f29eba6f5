"""Detecting and tracking subjects in video, in pan and tilt angles."""
