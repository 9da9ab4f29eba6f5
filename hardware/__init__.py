"""Cameras, mounts, the follow loop, the simulated rig and the rig process. No Django."""
