import uuid
from typing import ClassVar

from django.contrib.auth.models import AbstractUser
from django.db import models
from knox.models import AbstractAuthToken


class Record(models.Model):
    """A row with a public id."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class User(AbstractUser):  # type: ignore[django-manager-missing]  # knox has no types
    """A superuser is an administrator: they manage accounts, and are no member of any project."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)

    token: "Token | None" = None  # the one that this request came with, which may limit it


class Scope(models.TextChoices):
    ALL = "all", "All that you can do"
    READ = "read", "Only read"
    UPLOAD = "upload", "Only upload into one dataset"


class Token(AbstractAuthToken):
    """An API token, of which only a hash and the first characters are stored."""

    id = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.ALL)
    dataset = models.ForeignKey("datasets.Dataset", models.CASCADE, null=True, related_name="+")


class Guarded(Record):
    """A row that only the members of one project may reach, by `webapp.accounts.access`."""

    MEMBERS: ClassVar[str] = "project__members"

    class Meta:
        abstract = True


class Project(Guarded):
    MEMBERS = "members"

    name = models.CharField(max_length=200)
    last_run_number = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.name


class Role(models.TextChoices):
    """Each role may do all that those before it may."""

    VIEWER = "viewer"
    EDITOR = "editor"
    OPERATOR = "operator"
    OWNER = "owner"

    def includes(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Member(Guarded):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint("project", "user", name="one_role_in_a_project")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"
