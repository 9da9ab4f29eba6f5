"""What a room knows of the same rig's rooms in other web processes."""

from typing import Protocol

from hardware.rig.protocol import Message


class Link(Protocol):
    """The way to a rig: its socket's `Outbox`, or the web process that has that socket."""

    def put(self, message: Message, slot: str = "") -> None: ...


class Elsewhere:
    """With one web process there are none. `relay.Relay` stands for them when there are."""

    is_shared = False
    viewers = 0
    is_watched = False
    called_s = float("-inf")

    @property
    def is_cut_off(self) -> bool:
        return False

    async def fetch_frame(self) -> None:
        """Have the room's frame be the newest, though nobody here watches."""

    def changed(self) -> None:
        """Something that they should know at once has changed in this room."""

    def pass_on(self, message: Message, slot: str = "") -> None:
        """From the rig's socket in this process."""

    def show(self) -> None:
        """A frame has come from that socket."""
