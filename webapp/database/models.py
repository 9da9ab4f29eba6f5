from django.db import models

from webapp.accounts.models import Record


class Installation(Record):
    """The one row that says which secret key and which file store go with this database."""

    key_proof = models.TextField(blank=True)  # empty until the store has been marked with the id

    def __str__(self) -> str:
        return str(self.id)
