"""The rig's process, from opening its devices to closing them."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from hardware.cameras import CameraConfig, open_camera
from hardware.devices import Camera, Mount
from hardware.follow.settings import FollowSettings
from hardware.mounts import MountConfig, open_mount
from hardware.rig.link import Link
from hardware.rig.outbox import until_one_ends
from hardware.rig.spool import Spool
from hardware.rig.station import Station
from hardware.simulated import simulated_devices
from ml.core.errors import InputError, naming
from ml.core.threads import thread_limit
from ml.tracking.detection import Detector
from ml.tracking.detectors import open_detector
from ml.tracking.view import Lens

log = logging.getLogger(__name__)

FAREWELL_S = 3  # to hand over the last session


@dataclass(frozen=True)
class Options:
    server: str
    token: str
    folder: Path  # for sessions that the server does not have yet
    cache: Path | None = None
    detector: Any = "auto"
    model: Path | None = None
    world: Path | None = None
    camera: CameraConfig | None = None  # simulated, if None
    mount: MountConfig | None = None
    threads: int = 1
    wait: bool = False

    def __repr__(self) -> str:
        return f"Options({self.server!r})"  # without the token


def run(options: Options) -> None:
    """Until interrupted or terminated."""
    choice = options.detector
    is_drawn = choice == "auto" and not (options.camera or options.world or options.model)
    if is_drawn:
        choice = "motion"
    cv2.setNumThreads(options.threads)
    with thread_limit(options.threads):
        lens = Lens(640, 480, FollowSettings().view_deg)  # until the first frame
        with naming(options.model.name) if options.model else nullcontext():
            detector, notes = open_detector(
                choice, options.model, lens, options.threads, options.cache
            )
        camera, mount, remarks = _devices(options)
        if is_drawn:
            remarks.append("The scene is drawn and the networks know photos, so motion is used.")
        log.info("\n".join([f"{camera.name}; {mount.name}; {detector.name}.", *notes, *remarks]))
        asyncio.run(operate(options, camera, mount, detector, [*notes, *remarks]))


def _devices(options: Options) -> tuple[Camera, Mount, list[str]]:
    if options.mount and not options.camera:
        raise InputError("A real mount needs a real camera. Name it with --camera, such as 0.")
    if options.camera and options.mount:
        return open_camera(options.camera), open_mount(options.mount), []
    camera, mount = simulated_devices(time.monotonic, options.world)
    if options.camera:
        return (
            open_camera(options.camera),
            mount,
            ["The mount is simulated: the camera stays still, so following soon stops."],
        )
    return camera, mount, []


async def operate(
    options: Options, camera: Camera, mount: Mount, detector: Detector, notes: list[str]
) -> None:
    """If any part of it fails, the motors stop before the failure is raised."""
    link, spool = Link(options.server, options.token), Spool(options.folder)
    with camera, mount:
        station = Station(camera, mount, detector, link, spool, not options.mount, notes)
        linked = asyncio.create_task(link.keep(station, spool, options.wait))
        loops = [_in_thread(station, loop) for loop in (station.see, station.steer)]
        try:
            await until_one_ends(*map(asyncio.shield, (linked, *loops)), _terminated())
        finally:
            station.close()
            await asyncio.wait(loops, timeout=FAREWELL_S)
            deadline_s = time.monotonic() + FAREWELL_S
            while not linked.done() and spool.oldest() and time.monotonic() < deadline_s:
                await asyncio.sleep(0.05)
            linked.cancel()


def _in_thread(station: Station, loop: Callable[[], None]) -> asyncio.Future[None]:
    """A daemon, so that a detector that hangs cannot keep the process from ending."""
    outcome: Future[None] = Future()

    def guarded() -> None:
        try:
            loop()
            outcome.set_result(None)
        except BaseException as error:
            station.close()
            outcome.set_exception(error)

    outcome.set_running_or_notify_cancel()
    threading.Thread(target=guarded, name=loop.__name__, daemon=True).start()
    return asyncio.wrap_future(outcome)


async def _terminated() -> None:
    event = asyncio.Event()
    with suppress(NotImplementedError, RuntimeError):  # on Windows, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, event.set)
    await event.wait()
