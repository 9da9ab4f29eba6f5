"""The shapes of rigs over REST."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from pydantic import TypeAdapter, ValidationError
from rest_framework import serializers

from hardware.follow.settings import FollowSettings
from hardware.rig import protocol, wire
from ml.core.errors import InputError
from webapp.accounts import access
from webapp.accounts.guarded_api import GuardedField
from webapp.accounts.models import Project, Role
from webapp.datasets.models import Item
from webapp.rigs import hub
from webapp.rigs.models import DetectorChoice, Rig

FILE_KINDS = {"world": "video", "model": "onnx"}


def declared(name: str) -> dict[str, str]:
    return {"$ref": f"#/components/schemas/Rig{name}"}


def document_messages(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put the protocol's own schemas into the OpenAPI one."""
    shown = (protocol.State, protocol.Telemetry, protocol.FrameInfo, protocol.Reply, FollowSettings)
    adapters = {"Command": wire.COMMANDS} | {m.__name__: TypeAdapter(m) for m in shown}
    for name, adapter in adapters.items():
        schema = adapter.json_schema(ref_template=declared("{model}")["$ref"])
        parts = schema.pop("$defs", {}) | {name: schema}
        # Generators name classes by title, and other apps have a Box and a Pick too.
        titled = {f"Rig{key}": part | {"title": f"Rig{key}"} for key, part in parts.items()}
        result["components"]["schemas"] |= titled
    return result


@extend_schema_field(declared("FollowSettings"))
class SettingsField(serializers.DictField):
    def to_representation(self, value: dict[str, Any]) -> dict[str, Any]:
        return FollowSettings.model_validate(value).model_dump(mode="json")


class PresetSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    pan_deg = serializers.FloatField(required=False, help_text="The present pose, if left out.")
    tilt_deg = serializers.FloatField(required=False)


class PresetQuery(serializers.Serializer):
    name = serializers.CharField()


class TokenSerializer(serializers.Serializer):
    token = serializers.CharField(help_text="For `mercek rig`. It is not shown again.")

    class Meta:
        ref_name = "RigToken"


class RigSerializer(serializers.ModelSerializer):
    project = GuardedField(Project, Role.OPERATOR)
    world = serializers.UUIDField(
        source="world_id", required=False, allow_null=True, help_text="A video to pan over."
    )
    model = serializers.UUIDField(
        source="model_id", required=False, allow_null=True, help_text="An ONNX detector."
    )
    settings = SettingsField(required=False)
    presets = PresetSerializer(many=True, read_only=True)
    online = serializers.SerializerMethodField()

    class Meta:
        model = Rig
        fields = [
            *("id", "project", "name", "created", "simulated", "world", "model", "detector"),
            *("settings", "presets", "store_video", "store_snapshots", "online"),
        ]

    def get_online(self, rig: Rig) -> bool:
        return hub.room(rig).state.online

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        rig = self.instance or Rig(**attrs)
        if attrs.get("simulated", rig.simulated) != rig.simulated:
            raise InputError("A rig stays simulated or real. Add another.", "simulated")
        files = access.readable(Item, self.context["request"].user)
        for field, kind in FILE_KINDS.items():
            if not (pk := attrs.get(f"{field}_id")):
                continue
            if not rig.simulated:
                raise InputError("A real rig's files are set on its own side.", field)
            if not files.filter(pk=pk, dataset__project=rig.project_id, kind=kind).exists():
                raise InputError(f"{field}: give the id of a {kind} file in this project.", field)
        needs_model = attrs.get("detector", rig.detector) == DetectorChoice.ONNX
        if (
            {"detector", "model_id"} & set(attrs)
            and needs_model
            and not attrs.get("model_id", rig.model_id)
        ):
            raise InputError("The detector onnx needs a model file.", "model")
        if "settings" in attrs:
            attrs |= _checked(self.instance or Rig(), attrs["settings"])
        return attrs

    def update(self, instance: Rig, validated_data: dict[str, Any]) -> Rig:
        return instance.revise(validated_data)


class NewRigSerializer(RigSerializer):
    token = serializers.CharField(read_only=True, allow_null=True, help_text="Shown this once.")

    class Meta(RigSerializer.Meta):
        fields = [*RigSerializer.Meta.fields, "token"]


def _checked(rig: Rig, changes: dict[str, Any]) -> dict[str, Any]:
    try:
        return rig.fields_after(changes)
    except ValidationError as error:
        field = next(iter(error.errors()[0]["loc"]), "settings")
        raise InputError(f"{wire.first_fault(error).rstrip('.')}.", str(field)) from error
