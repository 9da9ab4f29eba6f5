from functools import partial
from typing import Any

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from ml.core import limits
from webapp.accounts.models import Guarded, Project, Record, Role, User
from webapp.datasets.models import delete_parts
from webapp.jobs.models import Claimable


class AuditEntry(Record):
    """Who did what. It names its project by value, and so outlasts it."""

    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    username = models.CharField(max_length=150, blank=True, help_text="Empty: the command line.")
    project = models.UUIDField(null=True, db_index=True)
    project_name = models.CharField(max_length=200, blank=True)
    action = models.CharField(max_length=40, help_text="Such as dataset.delete or rig.stop.")
    subject = models.TextField()
    address = models.CharField(max_length=45, blank=True, help_text="Where the request came from.")

    def __str__(self) -> str:
        return f"{self.action} {self.subject}"

    @property
    def is_worded(self) -> bool:
        """Its subject is a phrase of ours, and not only a name."""
        return self.action.startswith(("member.", "invitation.", "run.", "user.add", "user.change"))


class Invitation(Guarded):
    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=10, choices=Role)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    token_sha256 = models.CharField(max_length=64, unique=True)
    expires = models.DateTimeField()

    def __str__(self) -> str:
        return f"as {self.role}"


class Binned(Guarded):
    """Something deleted. Its rows are in a stored file, so no query can come upon them."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="binned")
    owners = models.ManyToManyField(User, related_name="+")  # of a project that is itself binned
    kind = models.CharField(max_length=40, help_text="Such as project, dataset, run or model.")
    name = models.CharField(max_length=200)
    original = models.UUIDField(help_text="The id that it had, and has again once restored.")
    username = models.CharField(max_length=150, help_text="Who deleted it.")
    rows = models.CharField(max_length=64)
    files = models.CharField(max_length=64)  # hash of a stored list of the hashes that they name

    class Meta:
        verbose_name = "deleted thing"

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


class CutLink(models.Model):
    """An optional relation with one end in the bin. It is tied again when both are back."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    table = models.CharField(max_length=100)
    field = models.CharField(max_length=100)
    row = models.CharField(max_length=36)
    target = models.CharField(max_length=36)

    def __str__(self) -> str:
        return f"{self.table}.{self.field}"


class ImportState(models.TextChoices):
    RECEIVING = "receiving"
    QUEUED = "queued"
    READING = "reading"
    DONE = "done"
    FAILED = "failed"


class Import(Record, Claimable):
    """An archive on its way to becoming a project of its sender's."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=limits.NAME_CHARS)
    size = models.PositiveBigIntegerField()
    tag = models.CharField(
        max_length=200, blank=True, help_text="With the same one, an unfinished upload goes on."
    )
    received = models.PositiveBigIntegerField(default=0, help_text="Where the next part starts.")
    parts = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=ImportState, default=ImportState.RECEIVING)
    error = models.TextField(blank=True)
    project = models.UUIDField(null=True, help_text="The project that it became.")

    def __str__(self) -> str:
        return self.name


@receiver(post_delete, sender=Import)
def _free_parts(instance: Import, **kwargs: Any) -> None:
    transaction.on_commit(partial(delete_parts, instance.parts))
