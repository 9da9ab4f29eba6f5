"""REST: users, projects and members."""

from typing import Any

from django.contrib.auth import password_validation, update_session_auth_hash
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, mixins, permissions, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.errors import InputError
from webapp.accounts.guarded_api import ByProject, Deletes, GuardedField, GuardedViewSet
from webapp.accounts.models import Member, Project, Role, User
from webapp.accounts.projects import create_project
from webapp.rest import BYTES, save_changes, validated
from webapp.sharing import archive, audit, invitations


def set_password(user: Any, password: str) -> None:
    try:
        password_validation.validate_password(password, user)
    except ValidationError as error:
        raise InputError(" ".join(error.messages), "password") from error
    user.set_password(password)
    user.save()


def _standing(user: Any) -> str:
    kind = "administrator" if user.is_superuser else "user"
    return f"{user} as {'active' if user.is_active else 'deactivated'} {kind}"


class UserSerializer(serializers.ModelSerializer):
    password = serializers.CharField(write_only=True, trim_whitespace=False, max_length=1000)
    administrator = serializers.BooleanField(source="is_superuser", required=False)
    active = serializers.BooleanField(source="is_active", required=False)

    class Meta:
        model = User
        fields = ["id", "username", "password", "administrator", "active"]

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        values = super().to_internal_value(data)
        if values.get("username", "") != User.normalize_username(values.get("username", "")):
            raise InputError("Use plain letters and digits.", "username")
        return values

    @transaction.atomic
    def save(self, **kwargs: Any) -> User:
        password = self.validated_data.pop("password", None)
        before = self.instance and _standing(self.instance)
        user = super().save(**kwargs)
        caller = self.context["request"].user
        if _standing(user) != before:
            audit.record(caller, "user.change" if before else "user.add", _standing(user))
            invitations.forget_ended()
        if password and before:
            audit.record(caller, "user.password", user)
        if password:
            set_password(user, password)
        if not User.objects.filter(is_superuser=True, is_active=True).exists():
            raise InputError("The server needs one active administrator.")
        return user


class PasswordSerializer(serializers.Serializer):
    current_password = serializers.CharField(trim_whitespace=False, max_length=1000)
    password = serializers.CharField(trim_whitespace=False, max_length=1000)


class Administrator(permissions.BasePermission):
    message = "Only an administrator manages accounts."

    def has_permission(self, request: Request, view: Any) -> bool:
        return request.user.is_superuser


class Users(
    mixins.ListModelMixin, mixins.CreateModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet
):
    """Accounts, for administrators."""

    queryset = User.objects.order_by("username")
    serializer_class = UserSerializer
    permission_classes = [Administrator]
    http_method_names = GuardedViewSet.http_method_names

    @action(detail=False, permission_classes=[permissions.IsAuthenticated])
    def me(self, request: Request) -> Response:
        """The caller's own account."""
        return Response(UserSerializer(request.user).data)

    @extend_schema(request=PasswordSerializer, responses={204: None})
    @action(["post"], False, "me/password", permission_classes=[permissions.IsAuthenticated])
    def password(self, request: Request) -> Response:
        """Change the caller's password, which signs their other browsers out."""
        sent = validated(PasswordSerializer, request)
        user: Any = request.user
        if not user.check_password(sent["current_password"]):
            raise InputError("That is not your current password.", "current_password")
        set_password(user, sent["password"])
        if request.auth is None:
            update_session_auth_hash(request._request, user)
        return Response(status=204)


class ProjectSerializer(serializers.ModelSerializer):
    role = serializers.ChoiceField(Role.choices, source="my_role", read_only=True)

    class Meta:
        model = Project
        fields = ["id", "name", "role", "created"]

    def update(self, instance: Project, validated_data: dict[str, Any]) -> Project:
        return save_changes(instance, validated_data)

    def create(self, validated_data: dict[str, Any]) -> Project:
        return create_project(self.context["request"].user, validated_data["name"])


class Projects(mixins.CreateModelMixin, mixins.UpdateModelMixin, Deletes, GuardedViewSet):
    """The caller's projects. Whoever creates one owns it."""

    model = Project
    serializer_class = ProjectSerializer
    write_role = Role.OWNER

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """The whole project as one archive, for `imports/` on any server."""
        return archive.export(self.get_object())


class MemberSerializer(serializers.ModelSerializer):
    project = GuardedField(Project, Role.OWNER)
    user = serializers.CharField(help_text="A username.")

    class Meta:
        model = Member
        fields = ["id", "project", "user", "role"]

    def validate_user(self, username: str) -> User:
        user = User.objects.filter(username=username, is_active=True).first()
        if user is None:
            raise InputError(f"Nobody is called {username}. An administrator adds people.", "user")
        return user

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self.instance, Member):
            if attrs.get("user", self.instance.user) != self.instance.user:
                raise InputError("This cannot be changed.", "user")
        elif attrs["project"].members.filter(user=attrs["user"]).exists():
            raise InputError(f"{attrs['user']} is a member already.", "user")
        return attrs


class Members(
    mixins.CreateModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin, GuardedViewSet
):
    """Who is in which project, in which role. Owners change this."""

    model = Member
    serializer_class = MemberSerializer
    filterset_class = ByProject
    write_role = Role.OWNER
    joined = ("user",)

    @transaction.atomic
    def perform_create(self, serializer: serializers.BaseSerializer) -> None:
        self._log("add", serializer.save())

    @transaction.atomic
    def perform_update(self, serializer: Any) -> None:
        before, member = serializer.instance.role, serializer.save()
        _keep_an_owner(member.project)
        if member.role != before:
            self._log("role", member, f", was {before}")
            invitations.forget_ended()

    def _log(self, change: str, member: Member, more: str = "") -> None:
        subject = f"{member.user} as {member.role}{more}"
        audit.record(self.request.user, f"member.{change}", subject, member.project)

    @transaction.atomic
    def perform_destroy(self, instance: Member) -> None:
        self._log("remove", instance)
        instance.delete()
        _keep_an_owner(instance.project)
        invitations.forget_ended()


def _keep_an_owner(project: Project) -> None:
    if not Member.objects.filter(project=project, role=Role.OWNER, user__is_active=True).exists():
        raise exceptions.ValidationError("A project needs an owner. Name another one first.")
