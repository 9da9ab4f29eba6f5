"""REST: API tokens."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers, viewsets

from webapp.accounts import tokens
from webapp.accounts.guarded_api import GuardedField
from webapp.accounts.models import Scope, Token
from webapp.datasets.models import Dataset


class TokenSerializer(serializers.ModelSerializer):
    scope = serializers.ChoiceField(Scope.choices, default=Scope.ALL)
    dataset = GuardedField(Dataset, allow_null=True, default=None, help_text="For `upload` alone.")
    token = serializers.CharField(read_only=True, allow_null=True, help_text="Shown only once.")

    class Meta:
        model = Token
        fields = ["id", "name", "scope", "dataset", "created", "token"]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and data.get("dataset") == "":  # a form's way to say none
            data = data | {"dataset": None}
        return super().to_internal_value(data)

    def create(self, validated_data: dict[str, Any]) -> Token:
        row, secret = tokens.issue(self.context["request"].user, **validated_data)
        row.token = secret  # for this answer alone
        return row


class Tokens(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet,
):
    """The caller's API tokens. Deleting one revokes it."""

    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet:
        return Token.objects.filter(user=self.request.user).order_by("-created")
