"""Choosing a language, and the scripts' catalogue. The login page needs both."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.views import i18n
from django.views.decorators.http import conditional_page, require_POST

choose = login_not_required(require_POST(i18n.set_language))
script: Callable[..., Any] = i18n.JavaScriptCatalog.as_view()
catalogue = login_not_required(conditional_page(script))
