"""The ASGI application: pages and API over HTTP, and authenticated websockets."""

from typing import Any

import django
from channels.routing import ProtocolTypeRouter, URLRouter
from django.urls import path, re_path

django.setup(set_prefix=False)  # which the imports below need

from webapp.accounts.sockets import signed_in_only  # noqa: E402
from webapp.handler import Handler  # noqa: E402
from webapp.health.visits import observed  # noqa: E402
from webapp.rigs.uplink import rig_socket  # noqa: E402
from webapp.urls import websocket_urlpatterns  # noqa: E402

sockets: list[Any] = [
    path("ws/rig/", rig_socket),  # type: ignore[arg-type]  # a rig is no user: it has its own token
    re_path("", signed_in_only(URLRouter(websocket_urlpatterns))),  # type: ignore[arg-type]
]
application = observed(ProtocolTypeRouter({"http": Handler(), "websocket": URLRouter(sockets)}))
