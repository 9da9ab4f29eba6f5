"""Choosing a language, and the scripts' catalogue. The login page needs both."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views import i18n
from django.views.decorators.http import conditional_page, require_POST

choose = login_not_required(require_POST(i18n.set_language))


@login_not_required
@conditional_page
def catalogue(request: HttpRequest) -> HttpResponse:
    return i18n.JavaScriptCatalog.as_view()(request)  # type: ignore[return-value]
