"""Pages: a study, and a sweep."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect


def study(request: HttpRequest, study: str) -> HttpResponse:
    return redirect("home")
