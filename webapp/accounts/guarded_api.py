"""REST building blocks that apply the permission check."""

from typing import Any

import django_filters
from django.db.models import ForeignKey, QuerySet
from django.http import Http404
from drf_spectacular.contrib.django_filters import DjangoFilterExtension
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, permissions, serializers, viewsets
from rest_framework.request import Request

from webapp.accounts import access
from webapp.accounts.models import Guarded, Role
from webapp.sharing import binning


class GuardedViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Members read; a change needs `write_role`."""

    model: type[Guarded]
    write_role = Role.EDITOR
    order: tuple[str, ...] = ("-created",)
    joined: tuple[str, ...] = ()
    prefetched: tuple[str, ...] = ()
    http_method_names = ["get", "head", "post", "patch", "delete"]

    def get_queryset(self) -> QuerySet:
        rows = access.readable(self.model, self.request.user).order_by(*self.order)
        if self.joined:
            rows = rows.select_related(*self.joined)
        return rows.prefetch_related(*self.prefetched)

    def check_object_permissions(self, request: Request, obj: Guarded) -> None:
        if request.method not in permissions.SAFE_METHODS:
            access.require(obj, self.write_role)


class Deletes(mixins.DestroyModelMixin):
    request: Any  # the view's

    def perform_destroy(self, instance: Guarded) -> None:
        binning.delete(self.request.user, instance)


@extend_schema_field(OpenApiTypes.UUID)
class GuardedField(serializers.Field):
    """The id of a row in one of the caller's projects. It is given once, at creation."""

    def __init__(self, model: type[Guarded], role: Role = Role.EDITOR, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.model, self.role = model, role

    def to_internal_value(self, data: Any) -> Guarded:
        try:
            row = access.fetch(self.model, self.context["request"].user, data, self.role)
        except Http404 as error:
            raise serializers.ValidationError(str(error)) from error
        if self.parent.instance and row != getattr(self.parent.instance, str(self.source)):
            raise serializers.ValidationError("This cannot be changed.")
        return row

    def get_attribute(self, instance: Any) -> Any:
        return getattr(instance, f"{self.source}_id")

    def to_representation(self, value: Any) -> str:
        return str(value)


class IdFilters(django_filters.FilterSet):
    """Filters by plain ids. The default would tell an outsider which ids exist."""

    FILTER_DEFAULTS = django_filters.FilterSet.FILTER_DEFAULTS | {
        ForeignKey: {"filter_class": django_filters.UUIDFilter}
    }


class _FilterSchema(DjangoFilterExtension):
    """The stock one looks for GeoDjango, which loads numpy and any GDAL on the machine."""

    priority = 1

    @classmethod
    def _is_gis(cls, field: Any) -> bool:
        return False


class ByProject(IdFilters):
    project = django_filters.UUIDFilter()
