from django.db import models

from webapp.accounts.models import Record


class WorkerRecord(Record):
    """A live worker. Deleting the row sets the jobs that it had claimed free for recovery."""

    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    heartbeat = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"


class Claimable(models.Model):
    """Work that is queued as a row. A worker claims it with a conditional UPDATE.

    Each later write names the attempt, so a worker that was given up for dead changes nothing.
    """

    attempt = models.PositiveIntegerField(default=0)
    worker = models.ForeignKey(WorkerRecord, models.SET_NULL, null=True, related_name="+")

    class Meta:
        abstract = True
