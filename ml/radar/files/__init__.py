"""Reading and writing radar files."""
