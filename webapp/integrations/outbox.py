"""Messages for webhooks. They are rows, written in the transaction of what they tell of."""

import json
from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from webapp.experiments.models import Run
from webapp.integrations.models import Delivery, Webhook

# No names and no results: the administrator who sets a webhook may be no member of the project.
_TOLD = ("id", "number", "project", "experiment", "operation")


def announce_end(runs: QuerySet[Run], state: str) -> None:
    """Tell each active webhook that these runs are ending in that state."""
    webhooks = list(Webhook.objects.filter(active=True))
    if webhooks:
        for run in runs.select_for_update().values(*_TOLD):
            page = settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("run", args=[run["id"]])
            post(webhooks, f"run.{state}", run | {"state": state} | ({"url": page} if page else {}))


def post(webhooks: Sequence[Webhook], event: str, data: dict[str, Any]) -> list[Delivery]:
    message = {"type": event, "timestamp": timezone.now(), "data": data}
    body = json.dumps(message, cls=DjangoJSONEncoder)
    return Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event=event, body=body) for webhook in webhooks
    )
