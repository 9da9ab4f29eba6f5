"""Files and arrays in, results out. Nothing here knows about Django."""
