"""REST: webhooks and their deliveries, for administrators."""

from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.errors import InputError
from webapp.accounts.api import Administrator
from webapp.accounts.guarded_api import GuardedViewSet, IdFilters
from webapp.integrations import outbox, signed
from webapp.integrations.models import Delivery, DeliveryState, Webhook
from webapp.rest import Conflict, save_changes


class SetsWebhooks(Administrator):
    message = "Only an administrator sets webhooks."


class WebhookSerializer(serializers.ModelSerializer):
    class Meta:
        model = Webhook
        fields = ["id", "url", "active", "created"]

    def validate_url(self, url: str) -> str:
        signed.address_of(url)
        return url


class NewWebhookSerializer(WebhookSerializer):
    secret = serializers.CharField(read_only=True, help_text="It signs messages. Shown only once.")

    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if Webhook.objects.count() >= limits.WEBHOOKS:
            raise InputError(f"There are {limits.WEBHOOKS} webhooks already. Delete one.", "url")
        return attrs


class DeliverySerializer(serializers.ModelSerializer):
    class Meta:
        model = Delivery
        fields = [
            "id",
            "webhook",
            "event",
            "body",
            "created",
            "state",
            "attempts",
            "due",
            "outcome",
        ]
        read_only_fields = fields


class Webhooks(viewsets.ModelViewSet):
    """Addresses that are told when a run ends, in messages signed as Standard Webhooks."""

    queryset = Webhook.objects.order_by("created")
    permission_classes = [SetsWebhooks]
    http_method_names = GuardedViewSet.http_method_names

    def get_serializer_class(self) -> type[WebhookSerializer]:
        return NewWebhookSerializer if self.action == "create" else WebhookSerializer

    @extend_schema(request=None, responses={201: DeliverySerializer})
    @action(["post"], detail=True)
    def ping(self, request: Request, pk: str) -> Response:
        """Send a message of the type `webhook.ping`, to try the receiver."""
        webhook = _active(self.get_object())
        delivery = outbox.post([webhook], "webhook.ping", {"id": webhook.pk})[0]
        return Response(DeliverySerializer(delivery).data, 201)


class DeliveryFilters(IdFilters):
    class Meta:
        model = Delivery
        fields = ["webhook", "state"]


class Deliveries(viewsets.ReadOnlyModelViewSet):
    """Messages to webhooks, newest first."""

    queryset = Delivery.objects.order_by("-created")
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilters
    permission_classes = [SetsWebhooks]
    http_method_names = GuardedViewSet.http_method_names

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def again(self, request: Request, pk: str) -> Response:
        """Send it now, under the same `webhook-id`."""
        delivery = self.get_object()
        _active(delivery.webhook)
        save_changes(delivery, {"state": DeliveryState.WAITING, "due": timezone.now()})
        return Response(DeliverySerializer(delivery).data)


def _active(webhook: Webhook) -> Webhook:
    if not webhook.active:
        raise Conflict("The webhook is paused. Resume it first.")
    return webhook
