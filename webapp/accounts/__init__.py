"""People, their tokens, and who may do what in a project."""
