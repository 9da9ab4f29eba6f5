import secrets
from base64 import b64encode

from django.db import models
from django.utils import timezone
from rest_framework.utils.encoders import JSONEncoder

from ml.core import limits
from webapp.accounts.models import Record, User


class Receipt(Record):
    """The answer to a request that came with an `Idempotency-Key`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key = models.TextField()
    request_sha256 = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField(default=0)
    answer = models.JSONField(null=True, encoder=JSONEncoder)

    class Meta:
        constraints = [models.UniqueConstraint("user", "key", name="one_receipt_of_a_key")]
        indexes = [models.Index(fields=["created"])]

    def __str__(self) -> str:
        return self.key


def new_secret() -> str:
    return f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"


class Webhook(Record):
    """An address that is told of every run that ends on this server."""

    url = models.CharField(max_length=limits.WEBHOOK_URL_CHARS)
    secret = models.CharField(max_length=100, default=new_secret)
    active = models.BooleanField(default=True, help_text="A paused one is told of nothing.")

    def __str__(self) -> str:
        return self.url


class DeliveryState(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    ABANDONED = "abandoned"


class Delivery(Record):
    """One message to one webhook. It outlives the run that it tells of."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    event = models.CharField(max_length=50)
    body = models.TextField(help_text="The JSON that is signed and sent.")
    state = models.CharField(max_length=10, choices=DeliveryState, default=DeliveryState.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due = models.DateTimeField(null=True, default=timezone.now, help_text="The next attempt.")
    outcome = models.TextField(blank=True, help_text="What became of the last attempt.")

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [models.Index(fields=["due"]), models.Index(fields=["created"])]

    def __str__(self) -> str:
        return f"{self.event} to {self.webhook}"
