from django.db import models

from webapp.accounts.models import Guarded
from webapp.datasets.models import Item


class Pick(Guarded):
    """A place that someone marked on a radar line."""

    MEMBERS = "item__dataset__project__members"

    item = models.ForeignKey(Item, models.CASCADE, related_name="picks")
    position = models.FloatField()
    unit = models.CharField(max_length=10, help_text="Of the position: m, or trace.")
    time_ns = models.FloatField(null=True, help_text="On the processed line, if it has times.")
    channel = models.PositiveIntegerField()
    trace = models.FloatField(help_text="In the file, from 0, whatever the steps and scales.")
    sample = models.FloatField(help_text="Likewise.")
    depth_m = models.FloatField(null=True, help_text="From a hyperbola, or a given velocity.")
    velocity_m_per_ns = models.FloatField(null=True)
    latitude = models.FloatField(null=True, help_text="From the line's GPS file.")
    longitude = models.FloatField(null=True)
    height_m = models.FloatField(null=True)
    note = models.CharField(max_length=500, blank=True)

    def __str__(self) -> str:
        return f"trace {self.trace:g}, sample {self.sample:g}"
