from django.db import models

from ml.maps.editing.document import SheetDocument
from webapp.datasets.models import Item
from webapp.revisions import Revised


class Sheet(Revised):
    """What has been drawn on one scan."""

    FORM = SheetDocument

    item = models.OneToOneField(Item, models.CASCADE, primary_key=True, related_name="sheet")

    def __str__(self) -> str:
        return f"{self.item}, revision {self.revision}"

    @property
    def sheet(self) -> SheetDocument:
        return SheetDocument.model_validate(self.document)
