"""The sheet editor: control points and parcels on a scanned map."""
