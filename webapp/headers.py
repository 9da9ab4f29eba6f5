"""Headers that every page and API answer carries."""

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

# Plotly writes inline styles, and saves a plot through data: and blob: images.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


class SafetyHeaders(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        response.setdefault("Content-Security-Policy", POLICY)
        # Back would show a stored page unasked, and so an editor without the edits made since.
        is_page = response.get("Content-Type", "").startswith("text/html")
        response.setdefault("Cache-Control", f"private, {'no-store' if is_page else 'no-cache'}")
        return response
