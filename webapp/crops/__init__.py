"""Field cameras: regions of interest on their photos, and stations that post them."""
