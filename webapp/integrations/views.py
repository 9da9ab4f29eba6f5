"""The page of webhooks and their deliveries."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.integrations.api import SetsWebhooks
from webapp.integrations.models import Delivery, Webhook

SHOWN = 100


def webhooks(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied(SetsWebhooks.message)
    context = {
        "webhooks": Webhook.objects.order_by("created"),
        "deliveries": Delivery.objects.select_related("webhook").order_by("-created")[:SHOWN],
    }
    return render(request, "integrations/webhooks.html", context)
