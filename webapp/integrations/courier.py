"""Delivers what is due. Each webhook has a thread, so a slow receiver delays only itself."""

import logging
import random
import threading
import time
from datetime import datetime, timedelta
from http import HTTPStatus
from http.client import HTTPException
from uuid import UUID

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from ml.core import limits
from webapp.integrations import signed
from webapp.integrations.models import Delivery, DeliveryState, Webhook
from webapp.jobs import presence
from webapp.jobs.patience import is_passing, patiently

log = logging.getLogger(__name__)

# The specification's example schedule, which spans three days.
PAUSES_S = (5, 300, 1800, *(3600 * hours for hours in (2, 5, 10, 14, 20, 24)))
# An attempt that is not settled by then died with its server, and is made again.
LEASE = timedelta(seconds=4 * limits.WEBHOOK_SECONDS)


class Courier:
    def __init__(self) -> None:
        self._rounds: dict[UUID, threading.Thread] = {}

    def dispatch(self) -> bool:
        """False, since the rounds themselves go on while anything is due."""
        self._rounds = {pk: thread for pk, thread in self._rounds.items() if thread.is_alive()}
        for pk in set(due().values_list("webhook", flat=True).distinct()) - set(self._rounds):
            self._rounds[pk] = threading.Thread(target=_make_round, args=[pk], daemon=True)
            self._rounds[pk].start()
        return False


def due(now: datetime | None = None) -> QuerySet[Delivery]:
    """By the database's clock, or a worker whose own runs fast would break the others' leases."""
    return Delivery.objects.filter(due__lte=now or Now(), webhook__active=True)


def _make_round(webhook_id: UUID) -> None:
    try:
        while deliver_next(webhook_id):
            pass
    except Exception as error:
        log.warning("A webhook's messages must wait: %s", error, exc_info=not is_passing(error))
    finally:
        connection.close()


def deliver_next(webhook_id: UUID) -> bool:
    """Make one attempt, if one is due."""
    now = presence.now()
    delivery = due(now).filter(webhook=webhook_id).select_related("webhook").order_by("due").first()
    if delivery is None:
        return False
    row, lease = Delivery.objects.filter(pk=delivery.pk), now + LEASE
    delivery.attempts += 1
    if row.filter(due=delivery.due).update(due=lease, attempts=delivery.attempts):
        _attempt(delivery, now)
        settled = {"state": delivery.state, "due": delivery.due, "outcome": delivery.outcome}
        patiently(lambda: row.filter(due=lease).update(**settled))
    return True


def _attempt(delivery: Delivery, now: datetime) -> None:
    began = time.monotonic()
    webhook, body = delivery.webhook, delivery.body.encode()
    try:
        status, asked_s = signed.send(webhook.url, webhook.secret, f"msg_{delivery.pk.hex}", body)
        delivery.outcome = f"Answered {status}."
    except (OSError, HTTPException, UnicodeError) as error:  # the last is of a host's name
        status, asked_s = 0, 0
        delivery.outcome = f"No answer: {str(error)[:200].strip()}."
    if 300 <= status < 400:
        delivery.outcome += " Redirects are not followed, so give the final address."
    if status == HTTPStatus.GONE:
        delivery.outcome += " That pauses the webhook."
        Webhook.objects.filter(pk=webhook.pk).update(active=False)

    if 200 <= status < 300:
        delivery.state, delivery.due = DeliveryState.DELIVERED, None
    elif status == HTTPStatus.GONE or delivery.attempts > len(PAUSES_S):
        delivery.state, delivery.due = DeliveryState.ABANDONED, None
    else:
        pause_s: float = max(PAUSES_S[delivery.attempts - 1], min(asked_s, PAUSES_S[-1]))
        pause_s = pause_s * random.uniform(1, 1.1) + time.monotonic() - began
        delivery.due = now + timedelta(seconds=pause_s)


def forget_old() -> None:
    oldest = timezone.now() - timedelta(days=limits.DELIVERY_DAYS)
    Delivery.objects.filter(created__lt=oldest).delete()
