import uuid
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from ml.core import limits
from ml.formats.kinds import SIDE, stem_key
from webapp import store
from webapp.accounts.models import Guarded, Project, User
from webapp.jobs.models import Claimable

LABEL_TABLE = "labels"
DESCRIBING = (LABEL_TABLE, SIDE)


class DateOrder(models.TextChoices):
    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


class Dataset(Guarded):
    project = models.ForeignKey(Project, models.CASCADE, related_name="datasets")
    name = models.CharField(max_length=200)
    synthetic = models.BooleanField(default=False, help_text="Generated, not measured.")
    # Labels follow from file names and label tables. They are current when these two agree.
    revision = models.PositiveIntegerField(default=0)
    labelled_revision = models.PositiveIntegerField(default=0)
    default_label = models.TextField(blank=True, help_text="The column used when a run names none.")
    label_notes = models.JSONField(default=list)
    label_error = models.TextField(blank=True, help_text="Why the label tables cannot be used.")
    date_order = models.CharField(
        max_length=3, choices=DateOrder, blank=True, help_text="How to read a date like 03/04/24."
    )
    date_question = models.JSONField(default=dict)  # {file, readings: {order: date}} or {error}

    def __str__(self) -> str:
        return self.name

    def is_ready(self) -> bool:
        """Whether every file that has arrived is read and labelled."""
        busy = Upload.objects.filter(dataset=self, state__in=UploadState.unread())
        current = Dataset.objects.filter(pk=self.pk, revision=models.F("labelled_revision"))
        # In this order: an upload raises the revision before it is marked as done.
        return not busy.exists() and current.exists()

    def reject(self, name: str, reason: str, sha256: str = "", contested: bool = False) -> None:
        facts = {"reason": reason, "sha256": sha256, "stem": stem_key(name), "contested": contested}
        Rejection.objects.update_or_create(facts, dataset=self, name=name)

    def mark_changed(self) -> None:
        Dataset.objects.filter(pk=self.pk).update(revision=models.F("revision") + 1)


class InDataset(Guarded):
    MEMBERS = "dataset__project__members"

    name = models.CharField(max_length=limits.NAME_CHARS, help_text="The path in the dataset.")

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Item(InDataset):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="items")
    kind = models.CharField(max_length=20, help_text="Such as image, radar, side or labels.")
    stem = models.TextField()  # what it shares with its side files
    sent_as = models.TextField(blank=True)  # its own name, if another file had that already
    sides = models.JSONField(default=dict)  # {suffix: {name, sha256}}
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    info = models.JSONField(default=dict)
    # The camera's clock has no zone. Its reading is stored as if it were UTC.
    time = models.DateTimeField(null=True, help_text="When it was taken, by the camera's clock.")
    site = models.TextField(blank=True, default="")

    class Meta:
        constraints = [models.UniqueConstraint("dataset", "name", name="one_item_of_a_name")]
        indexes = [
            models.Index(fields=["dataset", "stem"]),
            models.Index(fields=["dataset", "time"]),
            models.Index(fields=["dataset", "site", "time", "name"]),
        ]

    @property
    def project(self) -> Project:
        return self.dataset.project

    @transaction.atomic
    def remove(self) -> None:
        """Delete it, with the side files that only it used; or as a side file, from its users."""
        self.delete()
        kin = Item.objects.filter(dataset=self.dataset, stem=self.stem)
        unused = {side["name"] for side in self.sides.values()}
        for row in kin.exclude(sides={}):
            row.sides = {end: s for end, s in row.sides.items() if s["name"] != self.name}
            row.save(update_fields=["sides"])
            unused -= {side["name"] for side in row.sides.values()}
        kin.filter(name__in=unused).delete()
        self.dataset.mark_changed()

    def pinned(self) -> dict[str, Any]:
        """What `store.stored_item` needs to give this file to an operation, now or later."""
        return {"name": self.name, "sha256": self.sha256, "sides": self.sides}

    @property
    def columns(self) -> dict[str, str]:
        return {label.column: label.value for label in self.labels.all()}


class Source(models.TextChoices):
    FILES = "files"  # folders and label tables
    PERSON = "person"
    ACCEPTED = "accepted"  # a model's, which a person took
    MODEL = "model"  # of a `Suggestion`, and never of a `Label`


class Label(models.Model):
    """One item's value in one label column: its newest `Mark`, or else what the files say."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="labels", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="labels", db_index=False)
    column = models.TextField()
    value = models.TextField()
    source = models.CharField(max_length=10, choices=Source, default=Source.FILES)

    class Meta:
        constraints = [models.UniqueConstraint("item", "column", name="one_value_in_a_column")]
        indexes = [models.Index(fields=["dataset", "column", "value"])]

    def __str__(self) -> str:
        return f"{self.column}={self.value}"


class Edit(models.Model):
    """One act of labelling, which its author can undo."""

    public_id = models.UUIDField(unique=True, default=uuid.uuid4, editable=False)
    created = models.DateTimeField(auto_now_add=True)
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="edits")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    column = models.TextField()
    source = models.CharField(max_length=10, choices=Source)
    count = models.PositiveIntegerField()
    summary = models.TextField()

    def __str__(self) -> str:
        return self.summary


class Mark(models.Model):
    """What an edit said of one item. An empty value takes the label away."""

    edit = models.ForeignKey(Edit, models.CASCADE, related_name="marks")
    item = models.ForeignKey(Item, models.CASCADE, related_name="marks")
    value = models.TextField(blank=True)
    filed = models.TextField(blank=True)  # what the files say, for when no mark is left

    def __str__(self) -> str:
        return self.value


class Suggestion(models.Model):
    """A model's label. It is kept apart from `Label`, so that no run can learn from it."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="suggestions", db_index=False)
    item = models.ForeignKey(Item, models.CASCADE, related_name="suggestions", db_index=False)
    column = models.TextField()
    value = models.TextField()
    confidence = models.FloatField(null=True)
    model = models.CharField(max_length=200, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("item", "column", name="one_suggestion_in_a_column")]
        indexes = [models.Index(fields=["dataset", "column", "value"])]

    def __str__(self) -> str:
        return f"{self.column}={self.value}?"


class Column(models.Model):
    """A label column's classes as people arranged them, whether or not any item has them yet."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="arranged", db_index=False)
    name = models.TextField()
    classes = models.JSONField(default=list)
    ordered = models.BooleanField(default=False)  # they are stages, which come in this order

    class Meta:
        constraints = [models.UniqueConstraint("dataset", "name", name="one_column_of_a_name")]

    def __str__(self) -> str:
        return self.name


class Rejection(InDataset):
    """A file that could not be read. With a `sha256`, it is tried again when a side file comes."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="rejections")
    reason = models.TextField()
    stem = models.TextField()
    sha256 = models.CharField(max_length=64, blank=True)
    contested = models.BooleanField(default=False)  # so its stem takes no more side files

    class Meta:
        constraints = [models.UniqueConstraint("dataset", "name", name="one_reason_for_a_name")]
        indexes = [models.Index(fields=["dataset", "stem"])]


class UploadState(models.TextChoices):
    RECEIVING = "receiving"
    QUEUED = "queued"
    READING = "reading"
    DONE = "done"

    @classmethod
    def unread(cls) -> list["UploadState"]:
        return [cls.QUEUED, cls.READING]


class Upload(InDataset, Claimable):
    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="uploads")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    size = models.PositiveBigIntegerField()
    tag = models.CharField(
        max_length=200,
        blank=True,
        help_text="Tells versions of a file apart, such as its time of change. With a tag, "
        "announcing the same file again returns the earlier upload.",
    )
    received = models.PositiveBigIntegerField(default=0, help_text="Where the next part starts.")
    parts = models.JSONField(default=list)
    state = models.CharField(max_length=10, choices=UploadState, default=UploadState.RECEIVING)
    room_bytes = models.PositiveBigIntegerField(default=0)  # what a try at reading found it to take

    class Meta:
        indexes = [
            models.Index(fields=["state", "created"]),
            models.Index(fields=["dataset", "name"]),
            models.Index(fields=["dataset", "state"]),
        ]


def delete_parts(keys: Iterable[str]) -> None:
    store.drop_parts(keys)


@receiver(post_delete, sender=Upload)
def _free_parts(instance: Upload, **kwargs: Any) -> None:
    transaction.on_commit(partial(delete_parts, instance.parts))
