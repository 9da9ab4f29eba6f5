"""Real pan-tilt mounts on a serial port."""

from typing import TYPE_CHECKING

from hardware.mounts.config import MountConfig

if TYPE_CHECKING:
    from hardware.devices import Mount

__all__ = ["MountConfig", "open_mount"]


def open_mount(config: MountConfig) -> "Mount":
    """The mount, which starts to connect when its `with` block is entered."""
    from hardware.mounts.grbl import GrblMount
    from hardware.mounts.uno import UnoMount

    return {"uno": UnoMount, "grbl": GrblMount}[config.board](config)
