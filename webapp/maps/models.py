from django.db import models, transaction

from ml.maps.editing.document import SheetDocument
from webapp.datasets.models import Item
from webapp.rest import Conflict


class Sheet(models.Model):
    """What has been drawn on one scan. It is reached through its item, and so guarded by it."""

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="sheet")
    revision = models.PositiveIntegerField(default=0)
    document = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"{self.item}, revision {self.revision}"

    @classmethod
    def of(cls, item: Item) -> "Sheet":
        """An empty one has no row, so that looking writes nothing."""
        return cls.objects.filter(item=item).first() or cls(item=item)

    @property
    def sheet(self) -> SheetDocument:
        return SheetDocument.model_validate(self.document)

    def expect(self, revision: int) -> None:
        if revision != self.revision:
            raise Conflict("This sheet was changed in another tab, or by someone else.")

    @classmethod
    @transaction.atomic
    def replace(cls, item: Item, revision: int, sheet: SheetDocument) -> "Sheet":
        """Store the sheet in place of that revision, and of no other."""
        row, _ = cls.objects.select_for_update().get_or_create(item=item)
        if row.sheet != sheet:  # else it is a repeat, perhaps after an answer was lost
            row.expect(revision)
            row.revision, row.document = revision + 1, sheet.model_dump(mode="json")
            row.save()
        return row
