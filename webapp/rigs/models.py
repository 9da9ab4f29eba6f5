import hashlib
import secrets
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings as site
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from hardware.follow.axes import changed, same_place
from hardware.follow.settings import FollowSettings
from hardware.rig.protocol import FARTHEST_DEG, Config, Message, Preset
from ml.tracking.pose import Pose
from webapp.accounts.models import Guarded, Project, Record
from webapp.datasets.models import Item
from webapp.rest import save_changes


class DetectorChoice(models.TextChoices):
    AUTO = "auto"
    SSD = "ssd"
    MOTION = "motion"
    ONNX = "onnx"


class Setup(Message):
    """What a room knows of its rig's row. The higher revision wins, however it arrives."""

    revision: int
    simulated: bool
    devices: str  # a simulated rig restarts when it changes
    config: Config


class Rig(Guarded):
    project = models.ForeignKey(Project, models.CASCADE, related_name="rigs")
    name = models.CharField(max_length=200)
    token_sha256 = models.CharField(max_length=64, blank=True, db_index=True)

    simulated = models.BooleanField(default=True, help_text="The server runs it by itself.")
    world = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    model = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    detector = models.CharField(max_length=10, choices=DetectorChoice, default=DetectorChoice.AUTO)

    settings = models.JSONField(default=dict)
    presets = models.JSONField(default=list)
    store_video = models.BooleanField(default=False, help_text="Keep each session's video.")
    store_snapshots = models.BooleanField(default=False, help_text="Keep a picture of each lock.")
    sessions = models.ManyToManyField("experiments.Run", related_name="rigs")
    # The rig owns the latch. This copy sets it again when the rig's own process restarts.
    stopped_by = models.CharField(max_length=200, blank=True)

    revision = models.PositiveIntegerField(default=0)
    # Between web processes: which call of the rig's is the newest, and who runs a simulated rig.
    dials = models.PositiveBigIntegerField(default=0)
    keeper = models.UUIDField(null=True)
    kept_until = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def folder(self) -> Path:
        """Sessions on their way to becoming runs."""
        return site.DATA / "rigs" / str(self.pk)

    def new_token(self) -> str:
        token = secrets.token_hex(32)
        self.token_sha256 = token_hash(token)
        Rig.objects.filter(pk=self.pk).update(token_sha256=self.token_sha256)
        return token

    def fields_after(self, changes: dict[str, Any]) -> dict[str, Any]:
        """Its settings with those changes, and its presets at the same places as before."""
        before = FollowSettings.model_validate(self.settings)
        after, presets = changed(before, changes), []
        for preset in self.presets:
            pose = same_place(Pose(preset["pan_deg"], preset["tilt_deg"]), before, after)
            angles = (max(-FARTHEST_DEG, min(angle, FARTHEST_DEG)) for angle in pose)
            presets.append(preset | Pose(*angles)._asdict())
        return {"settings": after.model_dump(mode="json", exclude_unset=True), "presets": presets}

    def revise(self, changes: dict[str, Any]) -> "Rig":
        """Call it in the transaction that read the row."""
        return save_changes(self, changes | {"revision": self.revision + 1})

    def setup(self) -> Setup:
        devices = f"{self.world_id} {self.model_id} {self.detector}"
        return Setup(
            revision=self.revision, simulated=self.simulated, devices=devices, config=self.config()
        )

    def config(self) -> Config:
        return Config(
            rig=self.pk,
            name=self.name,
            settings=FollowSettings.model_validate(self.settings),
            presets=[Preset(**preset) for preset in self.presets],
            store_video=self.store_video,
            store_snapshots=self.store_snapshots,
        )


class OwedStop(Record):
    """A Stop that the rig has not confirmed."""

    rig = models.ForeignKey(Rig, models.CASCADE, related_name="owed_stops")
    name = models.CharField(max_length=200)

    def __str__(self) -> str:
        return self.name


def token_hash(token: str) -> str:
    """A token is 256 random bits, which need no salt or slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()


@receiver(post_delete, sender=Rig)
def _free_folder(instance: Rig, **kwargs: Any) -> None:
    transaction.on_commit(partial(shutil.rmtree, instance.folder, ignore_errors=True))
