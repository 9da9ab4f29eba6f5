"""The ASGI application: pages and API over HTTP, and authenticated websockets."""

from channels.routing import ProtocolTypeRouter, URLRouter
from django.core.asgi import get_asgi_application

pages = get_asgi_application()  # sets Django up, which the imports below need

from webapp.accounts.sockets import signed_in_only  # noqa: E402
from webapp.urls import websocket_urlpatterns  # noqa: E402

application = ProtocolTypeRouter(
    {"http": pages, "websocket": signed_in_only(URLRouter(websocket_urlpatterns))}
)
