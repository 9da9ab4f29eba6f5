"""The default method for radar scans: find hyperbolas, flatten them, and read them with a net."""
