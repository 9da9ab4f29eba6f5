"""Templates, scripts and styles."""
