"""Any request that changes something may store files."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin
from rest_framework.permissions import SAFE_METHODS

from webapp import store
from webapp.storage import room


class Storing(MiddlewareMixin):
    """It must come last. It calls the view itself, whose thread goes on if the client leaves."""

    def process_view(self, request: HttpRequest, view: Callable, args: Any, kwargs: Any) -> Any:
        if request.method in SAFE_METHODS:
            return None
        room.make_way()
        with store.storing():
            return view(request, *args, **kwargs)
