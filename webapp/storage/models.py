from django.db import models
from django.db.models.functions import Now


class Lease(models.Model):
    """Work under way on some machine, which freeing waits for."""

    name = models.CharField(max_length=50, primary_key=True)
    missed = models.PositiveIntegerField(db_default=0, help_text="Looks since its last renewal.")
    looked = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return self.name


class Freeing(models.Model):
    """One round of freeing. The last that removed something stays, for other machines to see."""

    waits_for = models.JSONField(null=True, help_text="The leases from before it began.")
    has_blobs = models.BooleanField(help_text="Or only parts, of which no machine has copies.")
    finished = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"freeing {self.pk}"


class Doomed(models.Model):
    """A stored file that no row named. Whoever wants it after all deletes this row."""

    key = models.CharField(max_length=200, primary_key=True)
    size = models.PositiveBigIntegerField()
    freeing = models.ForeignKey(Freeing, models.CASCADE, related_name="doomed")

    def __str__(self) -> str:
        return self.key
