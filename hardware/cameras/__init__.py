"""Real cameras: USB, RTSP or a video file."""

from typing import TYPE_CHECKING

from hardware.cameras.config import CameraConfig

if TYPE_CHECKING:
    from hardware.devices import Camera

__all__ = ["CameraConfig", "open_camera"]


def open_camera(config: CameraConfig) -> "Camera":
    """The camera, which starts to connect when its `with` block is entered."""
    from hardware.cameras.reader import LiveCamera

    return LiveCamera(config)
