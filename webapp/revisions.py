"""What an editor saves as it goes: one document, replaced whole."""

from typing import Any, ClassVar, Self

from django.db import models, transaction
from pydantic import BaseModel

from webapp.rest import Conflict


class Revised(models.Model):
    """Its primary key is the row that it belongs to, and through which it is guarded."""

    FORM: ClassVar[type[BaseModel]]

    revision = models.PositiveIntegerField(default=0)
    document = models.JSONField(default=dict)

    class Meta:
        abstract = True

    @classmethod
    def of(cls, owner: Any) -> Self:
        """An empty one has no row, so that looking writes nothing."""
        return cls._default_manager.filter(pk=owner.pk).first() or cls(pk=owner.pk)

    def expect(self, revision: int) -> None:
        if revision != self.revision:
            what = self._meta.verbose_name
            raise Conflict(f"This {what} was changed in another tab, or by someone else.")

    @classmethod
    @transaction.atomic
    def replace(cls, owner: Any, revision: int, document: BaseModel) -> Self:
        """Store the document in place of that revision, and of no other."""
        row, _ = cls._default_manager.select_for_update().get_or_create(pk=owner.pk)
        # An equal one is a repeat, perhaps after an answer was lost.
        if cls.FORM.model_validate(row.document) != document:
            row.expect(revision)
            row.revision, row.document = revision + 1, document.model_dump(mode="json")
            row.save()
        return row
