"""maps.warp: from a scan and its control points to a GeoTIFF."""
