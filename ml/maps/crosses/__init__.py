"""maps.detect: finding a sheet's grid crosses, and giving them coordinates."""
