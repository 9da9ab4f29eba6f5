"""REST: rigs, what they see, and commands to them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from asgiref.sync import async_to_sync
from django.db import transaction
from django.http import Http404, HttpResponse
from django.utils.translation import get_language
from drf_spectacular.utils import extend_schema
from pydantic import ValidationError
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from hardware.rig import protocol, wire
from ml.core import limits
from ml.core.errors import InputError
from webapp.accounts import access
from webapp.accounts.guarded_api import ByProject, Deletes, GuardedViewSet
from webapp.accounts.models import Role
from webapp.experiments.examples import examples_project
from webapp.language.speech import said
from webapp.rest import JPEG, Conflict, WaitQuery, validated, wait_until
from webapp.rigs import hub, serializers, simulated
from webapp.rigs.models import Rig
from webapp.rigs.serializers import declared
from webapp.rigs.wording import worded

HOLD_S = 60
REPLY = {200: declared("Reply")}
NEWEST = {
    200: {
        "type": "object",
        "properties": {
            "state": declared("State"),
            "telemetry": {"anyOf": [declared("Telemetry"), {"type": "null"}]},
            "frame": {"anyOf": [declared("FrameInfo"), {"type": "null"}]},
        },
    }
}


def on_loop(function: Callable[..., None], *args: Any) -> None:
    async def call() -> None:
        function(*args)

    async_to_sync(call)()


class Rigs(mixins.CreateModelMixin, mixins.UpdateModelMixin, Deletes, GuardedViewSet):
    """Pan-tilt cameras. The websocket `/ws/rigs/{id}/` has their video and takes commands."""

    model = Rig
    write_role = Role.OPERATOR
    filterset_class = ByProject

    def get_serializer_class(self) -> Any:
        return (
            serializers.NewRigSerializer if self.action == "create" else serializers.RigSerializer
        )

    def get_object(self) -> Rig:
        rig = super().get_object()
        simulated.keep_awake(rig)
        return rig

    def changeable(self) -> Rig:
        rig = self.get_object()
        holder = hub.room(rig).state.holder
        if holder and holder.user != self.request.user.pk:
            raise Conflict(f"{holder.name} has control of {rig.name}. Take over first.")
        return rig

    def perform_create(self, serializer: Any) -> None:
        rig = serializer.save()
        rig.token = None if rig.simulated else rig.new_token()

    def perform_destroy(self, instance: Any) -> None:
        super().perform_destroy(self.changeable())

    def update(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        with transaction.atomic():  # settings are merged into what is there
            rig = self.changeable()
            form = self.get_serializer(rig, data=request.data, partial=True)
            form.is_valid(raise_exception=True)
            form.save()
            _announce(rig)
        return Response(form.data)

    @extend_schema(request=None, responses=serializers.RigSerializer)
    @action(["post"], detail=False)
    @transaction.atomic
    def example(self, request: Request) -> Response:
        """The simulated rig in the caller's own project for examples, made on first use."""
        project = examples_project(request.user)
        rig = Rig.objects.filter(project=project, simulated=True).order_by("created").first()
        rig = rig or Rig.objects.create(project=project, name=said("Simulated rig"))
        return Response(self.get_serializer(rig).data)

    @extend_schema(request=None, responses=serializers.TokenSerializer)
    @action(["post"], detail=True)
    def token(self, request: Request, pk: str) -> Response:
        """Replace its token. A rig that uses the old one is cut off."""
        rig = self.changeable()
        if rig.simulated:
            raise InputError("The server gives a simulated rig its token by itself.")
        return Response({"token": rig.new_token()})

    @extend_schema(methods=["POST"], request=serializers.PresetSerializer)
    @extend_schema(
        methods=["DELETE"],
        parameters=[serializers.PresetQuery],
        responses=serializers.RigSerializer,
    )
    @action(["post", "delete"], detail=True)
    @transaction.atomic
    def presets(self, request: Request, pk: str) -> Response:
        """Save a pose under a name, or remove one."""
        rig = self.changeable()
        presets = {preset["name"]: preset for preset in rig.presets}
        if request.method == "POST":
            preset = _preset(rig, **validated(serializers.PresetSerializer, request))
            presets[preset.name] = preset.model_dump()
        elif not presets.pop(validated(serializers.PresetQuery, request, query=True)["name"], None):
            raise Http404("The rig has no such preset.")
        if len(presets) > limits.RIG_PRESETS:
            raise InputError(f"A rig has at most {limits.RIG_PRESETS} presets.", "name")
        _announce(rig.revise({"presets": list(presets.values())}))
        return Response(self.get_serializer(rig).data)

    @extend_schema(responses=NEWEST)
    @action(detail=True)
    def state(self, request: Request, pk: str) -> Response:
        """Its newest state and telemetry, and the tracks in its newest frame."""
        return _newest(self.get_object())

    @extend_schema(responses=JPEG)
    @action(detail=True)
    def snapshot(self, request: Request, pk: str) -> HttpResponse:
        """Its newest frame. The header `Mercek-Frame` has the number that `pick` takes."""
        room = hub.room(self.get_object())
        async_to_sync(room.elsewhere.fetch_frame)()
        state, frame = room.state, room.frame
        if state.camera_fault or not frame:
            raise Conflict(state.camera_fault or state.notice or "No frame has arrived yet.")
        headers = {"Mercek-Frame": frame[0].number, "Cache-Control": "no-store"}
        return HttpResponse(wire.unpack(frame[1])[1], "image/jpeg", headers=headers)

    @extend_schema(request=None, parameters=[WaitQuery], responses=NEWEST)
    @action(["post"], detail=True)
    def start(self, request: Request, pk: str) -> Response:
        """Start a simulated rig, as opening its console does, and answer once it runs."""
        rig = access.fetch(Rig, request.user, pk)
        on_loop(simulated.want, rig)

        def has_started() -> bool:
            simulated.keep_awake(rig)
            return bool(hub.room(rig).seen) or not simulated.is_kept(rig)

        wait_until(has_started, request)
        return _newest(rig)

    @extend_schema(request=None, responses=REPLY)
    @action(["post"], detail=True)
    def stop(self, request: Request, pk: str) -> Response:
        """Halt the motors, until `reset`."""
        return self.relay(self.get_object(), protocol.STOP)

    @extend_schema(request=None, responses=REPLY)
    @action(["post"], detail=True)
    def reset(self, request: Request, pk: str) -> Response:
        """Release Stop. Motion stays off."""
        return self.relay(self.get_object(), protocol.Plain(type="reset"))

    @extend_schema(request={"application/json": declared("Command")}, responses=REPLY)
    @action(["post"], detail=True)
    def commands(self, request: Request, pk: str) -> Response:
        """Send any command, and answer with the rig's reply. Begin with `take`."""
        rig = self.get_object()
        try:
            command = wire.read_command(json.dumps(request.data))
        except ValidationError as error:
            raise InputError(wire.first_fault(error)) from error
        if isinstance(command, protocol.Take) and not command.hold_s:
            command = command.model_copy(update={"hold_s": HOLD_S})
        return self.relay(rig, command)

    def relay(self, rig: Rig, command: protocol.AnyCommand) -> Response:
        user: Any = self.request.user
        client = f"{protocol.REST_CLIENT}{user.pk}"
        sender = protocol.Sender(client=client, user=user.pk, name=user.username)
        reply = async_to_sync(hub.room(rig).ask)(sender, command)
        if reply.error:
            raise Conflict(reply.detail)
        return Response(_shown(reply))


def _announce(rig: Rig) -> None:
    transaction.on_commit(partial(on_loop, hub.room(rig).configure, rig.setup()))


def _newest(rig: Rig) -> Response:
    room = hub.room(rig)
    newest = {"state": room.state, "telemetry": room.telemetry, "frame": room.seen}
    return Response({key: message and _shown(message) for key, message in newest.items()})


def _shown(message: protocol.Message) -> dict[str, Any]:
    return worded(message, get_language() or "").model_dump(mode="json")


def _preset(rig: Rig, name: str, **angles: float) -> protocol.Preset:
    if not angles:
        room = hub.room(rig)
        state, telemetry = room.state, room.telemetry
        if not (state.zeroed and telemetry):
            raise Conflict(state.notice or "The mount has no zero yet. Home it, or set zero here.")
        angles = dict(zip(("pan_deg", "tilt_deg"), telemetry.pose_deg, strict=True))
    try:
        return protocol.Preset(name=name, **angles)
    except ValidationError as error:
        raise InputError(wire.first_fault(error), str(error.errors()[0]["loc"][0])) from error
