"""Finding each kind of noise in a picture that has no reference, and removing it."""
