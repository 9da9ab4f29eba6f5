"""What the viewer and the editor send and get."""

import contextlib
from typing import Any

from drf_spectacular.utils import extend_schema_field
from pydantic import ValidationError
from rest_framework import serializers

from ml.core import limits
from ml.core.errors import InputError
from ml.core.faults import first_fault
from ml.radar.simulation.scene import Scene
from webapp.accounts.guarded_api import GuardedField
from webapp.datasets.models import Dataset, Item
from webapp.experiments.api_models import PredictionSerializer
from webapp.language.fields import Said
from webapp.radar.models import Pick

PICK_COLUMNS = (
    *("position", "unit", "time_ns", "depth_m", "velocity_m_per_ns"),
    *("latitude", "longitude", "height_m", "channel", "trace", "sample", "note"),
)


class Number(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        number = super().to_internal_value(data)
        if not abs(number) < 1e12:  # nor is NaN
            self.fail("invalid")
        return number


def _numbers(**kwargs: Any) -> serializers.ListField:
    return serializers.ListField(child=Number(), **kwargs)


class LineSerializer(serializers.Serializer):
    line = serializers.DictField(
        default=dict, help_text="Parameters of radar.process, such as `steps`."
    )


class WindowSerializer(LineSerializer):
    positions = _numbers(min_length=2, max_length=2, required=False)
    times_ns = _numbers(min_length=2, max_length=2, required=False)
    columns = serializers.IntegerField(default=1000, min_value=1, max_value=8000)
    contrast = Number(min_value=1, max_value=100, required=False, help_text="A percentile.")


class ViewSerializer(serializers.Serializer):
    greys = serializers.CharField(help_text="Base64 of a byte for each cell, row by row.")
    rows = serializers.IntegerField()
    columns = serializers.IntegerField()
    first_position = Number()
    position_step = Number()
    first_time_ns = Number()
    time_step_ns = Number()
    positions = _numbers(help_text="The ends of the whole line.")
    times_ns = _numbers()
    unit = serializers.CharField()
    file_axes = serializers.DictField(
        child=Number(),
        required=False,
        help_text="The file's first trace and sample, and their steps.",
    )
    notes = serializers.ListField(child=Said())


class PositionSerializer(LineSerializer):
    position = Number(default=None, allow_null=True)


class TraceSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    position = Number()
    times_ns = _numbers()
    amplitudes = _numbers()
    frequencies_mhz = _numbers()
    spectrum = _numbers()


class ApexSerializer(PositionSerializer):
    time_ns = Number(default=None, allow_null=True)
    radius_m = Number(default=0, min_value=0, max_value=10)
    velocity_m_per_ns = Number(
        default=None,
        allow_null=True,
        min_value=0.01,
        max_value=0.3,
        help_text="If known, it is not fitted.",
    )


class FitSerializer(serializers.Serializer):
    summary = Said()
    position = Number(source="position_m")
    time_ns = Number()
    depth_m = Number()
    velocity_m_per_ns = Number()
    permittivity = Number()
    quality = Number(allow_null=True)
    curve_positions = _numbers(source="curve_m")
    curve_times_ns = _numbers(source="curve_ns")


class DetectSerializer(serializers.Serializer):
    model = serializers.UUIDField(help_text="One of the project's models for wires.predict.")
    channel = serializers.IntegerField(default=0)
    step_m = Number(default=None, allow_null=True, help_text="In place of the file's spacing.")


class DetectionsSerializer(PredictionSerializer):
    file_axes = serializers.DictField(
        child=Number(), help_text="The file's first trace and sample on the axes of the marks."
    )


class NewPickSerializer(ApexSerializer):
    item = GuardedField(Item)
    position = Number()
    time_ns = Number()
    fit = serializers.BooleanField(default=False, help_text="Pick the hyperbola's apex near here.")
    note = serializers.CharField(default="", allow_blank=True, max_length=500)


class PickSerializer(serializers.ModelSerializer):
    class Meta:
        model = Pick
        fields = ["id", "item", *PICK_COLUMNS]
        read_only_fields = fields[:-1]


class RecipeSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200)
    steps = serializers.JSONField(help_text="As radar.process takes them: text, or a list.")


@extend_schema_field({"$ref": "#/components/schemas/Scene"})
class SceneField(serializers.Field):
    def to_internal_value(self, data: Any) -> Scene:
        try:
            return Scene.model_validate(data)
        except ValidationError as error:
            fault = first_fault(error)
            with contextlib.suppress(LookupError, TypeError):  # a material has a name to go by
                name = data[fault.path[0]][fault.path[1]]["name"][:60]
                fault = fault._replace(path=(name, *fault.path[2:]))
            raise InputError(f"{fault}.", "scene") from error

    def to_representation(self, value: Scene) -> dict[str, Any]:
        return value.model_dump(mode="json")


def document_scene(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put the scene's own schema into the OpenAPI one."""
    scene = Scene.model_json_schema(ref_template="#/components/schemas/{model}")
    result["components"]["schemas"] |= scene.pop("$defs") | {"Scene": scene}
    return result


class SceneFileSerializer(serializers.Serializer):
    scene = SceneField()


class SaveSceneSerializer(SceneFileSerializer):
    dataset = GuardedField(Dataset)
    name = serializers.CharField(max_length=400)
    replaces = serializers.UUIDField(
        default=None, allow_null=True, help_text="The item to overwrite, if it has this name."
    )


class SimulateSceneSerializer(SceneFileSerializer):
    traces = serializers.IntegerField(default=0, min_value=0, max_value=limits.SCENE_TRACES)
    without_direct_wave = serializers.BooleanField(default=False)
