"""A rig and its viewers on a real server, for tests and benchmarks."""

import asyncio
import contextlib
import copy
import itertools
import json
import threading
import time
from concurrent.futures import Future

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from hardware.rig import process, wire
from hardware.simulated import simulated_devices
from ml.tracking.motion import MotionDetector
from tests.servers import eventually


def dial(server, path, token, **headers):
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    address = f"ws://127.0.0.1:{server.port}{path}"
    waits = {"open_timeout": 60, "close_timeout": 0.2}
    return connect(address, additional_headers=headers, proxy=None, **waits).__enter__()


class Viewer:
    """Reads on a thread of its own, and acknowledges every frame."""

    def __init__(self, server, rig, token=None, query="", **headers):
        path = f"/ws/rigs/{rig['id']}/{query}"
        self.socket = dial(server, path, token or server.token, **headers)
        self.messages, self.newest = [], {}
        self.seen_s, self.jpeg, self.close_code = None, b"", None
        self._ids = itertools.count(1)
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.socket.close()

    def _read(self):
        with contextlib.suppress(ConnectionClosed):
            for data in self.socket:
                if isinstance(data, bytes):
                    data, self.jpeg = wire.unpack(data)
                message = json.loads(data)
                if message["type"] == "frame":
                    self.send(type="ack", frame=message["number"])
                elif message["type"] == "telemetry":
                    self.send(type="alive")
                if message.get("time_s"):
                    self.seen_s = max(message["time_s"], self.seen_s or 0)
                self.messages.append(message)
                self.newest[message["type"]] = message
        self.close_code = self.socket.close_code

    def send(self, **message):
        self.socket.send(json.dumps(message))

    def all(self, kind):
        return [message for message in self.messages if message["type"] == kind]

    def wait(self, kind, check=lambda message: True, **fields):
        """The newest message of that kind, once it has those fields."""

        def fitting():
            message = self.newest.get(kind)
            return message and fields.items() <= message.items() and check(message) and message

        return eventually(fitting)

    def ask(self, kind, **fields):
        number = next(self._ids)
        self.send(**{"type": kind, "id": number, "seen_s": self.seen_s} | fields)
        return eventually(lambda: [r for r in self.all("reply") if r["id"] == number])[0]

    def do(self, kind, **fields):
        """It is sent again if a busy machine made it late."""
        reply = eventually(lambda: (r := self.ask(kind, **fields))["error"] != "late" and r)
        assert reply["error"] is None, reply

    def switch_on(self):
        self.wait("state", online=True)
        self.do("take")
        self.do("motion", on=True)


class Hardware:
    """The rig's process on a thread, so that a test can pull its plugs."""

    def __init__(self, server, rig, folder, fps=15):
        self.camera, self.mount = simulated_devices(time.monotonic, fps=fps)
        self.detector = MotionDetector(self.camera.lens)
        self.options = process.Options(server.url, rig["token"], folder)

    def __enter__(self):
        self.ended, started = Future(), Future()

        async def operate():
            started.set_result(asyncio.current_task())
            try:
                await process.operate(self.options, self.camera, self.mount, self.detector, [])
            except BaseException as error:
                self.ended.set_result(error)

        threading.Thread(target=asyncio.run, args=[operate()], daemon=True).start()
        self.task = started.result()
        return self

    def __exit__(self, *error):
        if not self.ended.done():
            self.task.get_loop().call_soon_threadsafe(self.task.cancel)
        self.ended.result(60)

    def is_moving(self):
        return any(self.mount.state().speed_dps)


def turn_slowly(operator, hardware):
    """Take control, and begin a turn that lasts long at a low `max_speed_dps`."""
    operator.switch_on()
    operator.do("go_to", pan_deg=170, tilt_deg=0)
    eventually(hardware.is_moving)


def doors(cluster):
    """Each of a cluster's web processes as a `Server` of its own, past nginx."""
    servers = [copy.copy(cluster) for _ in cluster.webs]
    for server, web in zip(servers, cluster.webs, strict=True):
        server.url, server.port, server.process = web.url, web.port, web.process
        headers = {"Authorization": f"Bearer {cluster.token}", "Connection": "close"}
        headers["X-Forwarded-Proto"] = cluster.url.partition(":")[0]
        server.api = httpx.Client(base_url=f"{web.url}/api/v1/", timeout=120, headers=headers)
    return servers
