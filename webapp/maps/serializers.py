"""What the sheet editor sends and gets."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from ml.maps.editing.document import SheetDocument, parse_document
from ml.maps.editing.params import PARCEL_FORMS
from ml.maps.files.kinds import POINT_FORMS
from webapp.accounts.guarded_api import GuardedField
from webapp.accounts.models import Role
from webapp.datasets.models import Item
from webapp.language.fields import Said


@extend_schema_field({"$ref": "#/components/schemas/SheetDocument"})
class SheetField(serializers.Field):
    def to_internal_value(self, data: Any) -> SheetDocument:
        return parse_document(data)

    def to_representation(self, value: SheetDocument) -> dict[str, Any]:
        return value.model_dump(mode="json")


@extend_schema_field({"type": "array", "items": {"$ref": "#/components/schemas/SheetPoint"}})
class PointsField(serializers.JSONField):
    pass


@extend_schema_field({"type": "array", "items": {"$ref": "#/components/schemas/SheetCross"}})
class CrossesField(serializers.JSONField):
    pass


def document_sheet(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put the document's own schema into the OpenAPI one."""
    sheet = SheetDocument.model_json_schema(ref_template="#/components/schemas/{model}")
    result["components"]["schemas"] |= sheet.pop("$defs") | {"SheetDocument": sheet}
    return result


def _texts() -> serializers.ListField:
    return serializers.ListField(child=Said(), read_only=True)


def _number(**kwargs: Any) -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, **kwargs)


class DraftSerializer(serializers.Serializer):
    sheet = SheetField()


class SheetSerializer(DraftSerializer):
    revision = serializers.IntegerField(min_value=0, help_text="The one that was last read.")


class GeoTiffSerializer(serializers.Serializer):
    revision = serializers.IntegerField(required=False, help_text="Refuse any other.")
    params = serializers.DictField(default=dict, help_text="Further parameters of maps.warp.")


class FoundCrossesSerializer(serializers.Serializer):
    crosses = CrossesField()


class FilledPointsSerializer(serializers.Serializer):
    points = PointsField()


class PointFileSerializer(serializers.Serializer):
    file = GuardedField(Item, Role.VIEWER, help_text="A point file in the same project.")


class ImportedPointsSerializer(FilledPointsSerializer):
    crs = serializers.CharField(help_text="If the file states one.")
    notes = _texts()


class ResidualSerializer(serializers.Serializer):
    name = serializers.CharField()
    east = _number(help_text="Fitted less given.")
    north = _number()
    length = _number()
    held_out = _number(help_text="The error's length when the point is left out.")
    blunder = serializers.BooleanField()
    arrow = serializers.ListField(
        child=serializers.FloatField(), help_text="In pixels, to where the fit has its coordinates."
    )


class ParcelMeasureSerializer(serializers.Serializer):
    area = _number()
    perimeter = _number()
    fault = Said()
    beyond_hull = serializers.BooleanField(help_text="No control points surround some corner.")


class SheetFitSerializer(serializers.Serializer):
    summary = Said(help_text="How good the fit is, or why there is none.")
    transform = serializers.CharField(help_text="The one used. Empty if there is no fit.")
    swapped = serializers.BooleanField(help_text="Exchanging easting and northing mends it.")
    cv_rmse = _number()
    fit_rmse = _number()
    unit = Said()
    passed = serializers.BooleanField(allow_null=True)
    warnings = _texts()
    interpolates = serializers.BooleanField(
        help_text="The fit passes through every point, so the arrows are the left-out errors."
    )
    residuals = ResidualSerializer(many=True)
    parcels = ParcelMeasureSerializer(many=True)
    hull = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField()),
        help_text="The outline of the control points in use, in pixels.",
    )
    crs_title = serializers.CharField()
    export_crs_title = serializers.CharField()
    datum = Said(help_text="The export's datum step, and its accuracy.")
    datum_wgs84 = Said(help_text="Likewise for GeoJSON.")


class ParcelFormQuery(serializers.Serializer):
    form = serializers.ChoiceField(list(PARCEL_FORMS))


class PointFormQuery(serializers.Serializer):
    form = serializers.ChoiceField(POINT_FORMS, default="csv")


class SystemQuery(serializers.Serializer):
    search = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="Empty: Turkey's zones."
    )


class SystemSerializer(serializers.Serializer):
    code = serializers.CharField()
    title = serializers.CharField()
    area = serializers.CharField()
