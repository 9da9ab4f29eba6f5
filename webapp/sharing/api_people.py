"""REST: invitations and the audit log."""

from typing import Any

import django_filters
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from webapp.accounts.api import MemberSerializer
from webapp.accounts.guarded_api import ByProject, GuardedField, GuardedViewSet
from webapp.accounts.models import Project, Role
from webapp.proxy import public_origin
from webapp.rest import validated
from webapp.sharing import audit, invitations
from webapp.sharing.models import AuditEntry, Invitation


class InvitationSerializer(serializers.ModelSerializer):
    project = GuardedField(Project, Role.OWNER)
    days = serializers.IntegerField(
        write_only=True, default=7, min_value=1, max_value=limits.INVITATION_DAYS
    )
    link = serializers.CharField(read_only=True, allow_null=True, help_text="Shown only once.")

    class Meta:
        model = Invitation
        fields = ["id", "project", "role", "days", "created", "expires", "link"]
        read_only_fields = ["expires"]

    def create(self, validated_data: dict[str, Any]) -> Invitation:
        request = self.context["request"]
        made: Any = invitations.invite(request.user, **validated_data)
        row, token = made
        row.link = public_origin(request) + reverse("join", args=[token])
        return row


class AcceptanceSerializer(serializers.Serializer):
    token = serializers.CharField(max_length=100, help_text="The last part of the link.")


class Invitations(mixins.CreateModelMixin, mixins.DestroyModelMixin, GuardedViewSet):
    """Links that each let one person join a project. Owners make and withdraw them."""

    model = Invitation
    serializer_class = InvitationSerializer
    filterset_class = ByProject
    write_role = Role.OWNER

    def get_queryset(self) -> QuerySet:
        return invitations.good(super().get_queryset())

    @transaction.atomic
    def perform_destroy(self, instance: Invitation) -> None:
        audit.record(self.request.user, "invitation.withdraw", instance, instance.project)
        instance.delete()

    @extend_schema(request=AcceptanceSerializer, responses={201: MemberSerializer})
    @action(["post"], detail=False)
    def accept(self, request: Request) -> Response:
        """Join the project, as the caller."""
        member = invitations.accept(request.user, **validated(AcceptanceSerializer, request))
        return Response(MemberSerializer(member).data, 201)


class AuditEntrySerializer(serializers.ModelSerializer):
    address = serializers.CharField(
        source="shown_address", help_text="Empty, except to its own user and to administrators."
    )

    class Meta:
        model = AuditEntry
        fields = ["id", "created", "username", "project", "project_name", "action", "subject"]
        fields += ["address"]


class AuditFilters(ByProject):
    action = django_filters.CharFilter(lookup_expr="startswith", label="Such as rig, or rig.stop.")


class AuditLog(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Deletions, changes of role and control of rigs, newest first. Nobody can change it."""

    queryset = AuditEntry.objects.none()
    serializer_class = AuditEntrySerializer
    filterset_class = AuditFilters

    def get_queryset(self) -> QuerySet:
        return audit.readable(self.request.user)
