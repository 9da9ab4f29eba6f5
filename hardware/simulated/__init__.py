"""A camera and a mount that exist only in arithmetic, behind the real interfaces."""

from hardware.simulated.rig import simulated_devices

__all__ = ["simulated_devices"]
