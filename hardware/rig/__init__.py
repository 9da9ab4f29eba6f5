"""The rig process, which runs beside the hardware and dials the server."""
