from django.db import models

from webapp.accounts.models import Record


class WorkerRecord(Record):
    """A live worker. Deleting the row sets the jobs that it had claimed free for recovery."""

    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    heartbeat = models.DateTimeField(help_text="By the database's clock.")
    operations = models.JSONField(default=list, help_text="The names of those that it takes.")
    kinds = models.JSONField(default=list, help_text="The kinds of file that its studies add.")
    gpu = models.CharField(max_length=100, blank=True, help_text="Empty: any that it finds.")
    slots = models.PositiveIntegerField(default=1, help_text="How many jobs it runs at once.")
    version = models.CharField(max_length=50, blank=True)
    disk_free = models.PositiveBigIntegerField(default=0, help_text="Bytes, in its data folder.")

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


class Claimable(models.Model):
    """Work that is queued as a row. A worker claims it with a conditional UPDATE.

    Each later write names the attempt, so a worker that was given up for dead changes nothing.
    """

    attempt = models.PositiveIntegerField(default=0)
    deaths = models.PositiveSmallIntegerField(default=0, help_text="Attempts whose process died.")
    worker = models.ForeignKey(WorkerRecord, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True


class Spread(Record):
    """A running job's pieces, which idle workers may help with. It lasts for one attempt."""

    run = models.UUIDField()
    attempt = models.PositiveIntegerField()
    worker = models.ForeignKey(WorkerRecord, models.CASCADE, related_name="+")
    operation = models.CharField(max_length=100)
    count = models.PositiveIntegerField()
    taken = models.PositiveIntegerField(default=0, help_text="The first piece that nobody has.")

    def __str__(self) -> str:
        return f"{self.taken} of {self.count} pieces of {self.operation}"


class Batch(Record):
    """Pieces that a helping worker took. With no worker and no answers, it was given up."""

    spread = models.ForeignKey(Spread, models.CASCADE, related_name="batches")
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    worker = models.ForeignKey(WorkerRecord, models.SET_NULL, null=True, related_name="+")
    answers = models.TextField(blank=True)  # JSON as text: PostgreSQL would reorder and respell it
    files = models.JSONField(default=dict)  # {file name: sha256}

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return f"pieces {self.start} to {self.stop}"
