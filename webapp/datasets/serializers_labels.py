"""What the labelling endpoints take and give."""

from datetime import UTC
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from ml.core import limits
from ml.formats.labels import column_key
from webapp.accounts.guarded_api import GuardedField
from webapp.datasets.models import Edit
from webapp.datasets.selection import VIEWS
from webapp.experiments.models import Run
from webapp.language.fields import Said
from webapp.rest import Pages


class ColumnField(serializers.CharField):
    def to_internal_value(self, data: Any) -> str:
        return column_key(super().to_internal_value(data))


# Not the format date-time, which demands a zone.
@extend_schema_field({"type": "string", "pattern": r"^\d{1,4}-\d\d-\d\dT\d\d:\d\d:\d\d$"})
class ClockField(serializers.DateTimeField):
    def __init__(self) -> None:
        about = "When it was taken, by the camera's clock, which has no zone."
        super().__init__("%Y-%m-%dT%H:%M:%S", None, UTC, allow_null=True, help_text=about)


class ColumnQuery(serializers.Serializer):
    column = ColumnField(required=False, help_text="By default, the one last worked on.")


class Conditions(serializers.Serializer):
    show = serializers.ChoiceField(
        list(VIEWS),
        required=False,
        help_text="`suggested` is unlabelled with a suggestion, least sure first. "
        "`disputed` has a label and another suggestion, surest first.",
    )
    having = serializers.CharField(
        required=False, help_text="Only this label; among the `suggested`, this suggestion."
    )
    site = serializers.CharField(required=False, allow_blank=True, help_text="Empty: of no site.")
    first_day = serializers.DateField(required=False)
    last_day = serializers.DateField(required=False, help_text="This day is included.")
    min_confidence = serializers.FloatField(required=False, min_value=0, max_value=1)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() >= {"first_day", "last_day"} and attrs["first_day"] > attrs["last_day"]:
            raise serializers.ValidationError({"last_day": "It comes before the first day."})
        return attrs


class CellsQuery(ColumnQuery, Conditions):
    offset = serializers.IntegerField(default=0, min_value=0, max_value=2**31)
    limit = serializers.IntegerField(
        default=Pages.page_size, min_value=1, max_value=Pages.max_page_size
    )


class ChoiceOfItems(Conditions):
    column = ColumnField()
    items = serializers.ListField(
        child=serializers.UUIDField(), required=False, max_length=limits.LABELLED_IDS
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        # A misspelt condition would otherwise widen the choice without a word.
        if unknown := sorted(self.initial_data.keys() - self.fields.keys()):
            raise serializers.ValidationError(f"There is no field called {unknown[0]!r}.")
        if not attrs.keys() - {"column", "value", "replace"}:
            message = "Say which files: `items`, a site, days, or `show` as `all`."
            raise serializers.ValidationError(message)
        return super().validate(attrs)


class LabellingSerializer(ChoiceOfItems):
    value = serializers.CharField(allow_blank=True, help_text="Empty takes the label away.")


class AcceptingSerializer(ChoiceOfItems):
    replace = serializers.BooleanField(default=False, help_text="Also where there is a label.")


class SuggestingSerializer(serializers.Serializer):
    run = GuardedField(Run, help_text="A finished prediction on this dataset.")
    column = ColumnField()


class WithdrawingSerializer(serializers.Serializer):
    column = ColumnField()


class UndoingSerializer(serializers.Serializer):
    edit = serializers.UUIDField(required=False, help_text="By default, your newest.")


class ArrangingSerializer(serializers.Serializer):
    column = ColumnField()
    classes = serializers.ListField(child=serializers.CharField(), max_length=limits.CLASSES)
    ordered = serializers.BooleanField(default=False, help_text="They are stages, first to last.")


class ColumnSerializer(ArrangingSerializer):
    labelled = serializers.DictField(child=serializers.IntegerField(), help_text="By class.")
    counts = serializers.DictField(child=serializers.IntegerField(), help_text="By `show`.")


class CellSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    kind = serializers.CharField()
    thumbnail = serializers.BooleanField(allow_null=True)
    time = ClockField()
    site = serializers.CharField()
    value = serializers.CharField(allow_null=True)
    origin = serializers.CharField(allow_null=True, help_text="files, person or accepted.")
    suggested = serializers.CharField(allow_null=True)
    confidence = serializers.FloatField(allow_null=True)
    model = serializers.CharField(allow_null=True)


class CellsSerializer(serializers.Serializer):
    count = serializers.IntegerField()
    results = CellSerializer(many=True)


class LaneSerializer(serializers.Serializer):
    site = serializers.CharField()
    days = serializers.JSONField(help_text="Rows of day, value, whether only suggested, and files.")


class TimelineSerializer(serializers.Serializer):
    lanes = LaneSerializer(many=True)


class EditSerializer(serializers.ModelSerializer):
    id = serializers.UUIDField(source="public_id")
    user = serializers.CharField(source="user.username", allow_null=True)
    summary = Said()

    class Meta:
        model = Edit
        fields = ["id", "created", "user", "column", "count", "summary"]


class OutcomeSerializer(serializers.Serializer):
    count = serializers.IntegerField(help_text="The files that it changed.")
    summary = Said()
    edit = serializers.UUIDField(required=False, help_text="What to name in order to undo it.")
