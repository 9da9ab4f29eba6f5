"""Django's ASGI handler, with one change of thread for each request.

Django's own changes threads for every hook of every middleware, about twenty times a request,
which takes longer than most views do.
"""

from typing import Any

from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.http import HttpRequest
from django.middleware.security import SecurityMiddleware
from servestatic.middleware import ServeStaticMiddleware


class Handler(ASGIHandler):
    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)
        self._in_thread: Any = sync_to_async(self.get_response)
        # ServeStatic is asynchronous only, so it cannot stand in that chain.
        self._static: Any = convert_exception_to_response(
            SecurityMiddleware(ServeStaticMiddleware(self._in_thread))
        )

    async def get_response_async(self, request: HttpRequest) -> Any:
        is_static = request.path_info.startswith(str(settings.STATIC_URL))
        return await (self._static if is_static else self._in_thread)(request)
