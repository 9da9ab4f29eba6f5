from typing import Any

from django.db import models

from hardware.rig.operation import SESSION
from ml.core.catalogue import operations
from ml.core.operation import Operation
from ml.core.runner import RESULT_NAME
from ml.formats.kinds import kind_of, stem_key
from webapp import store
from webapp.accounts.models import Guarded, Project, User
from webapp.datasets.models import Dataset
from webapp.jobs.models import Claimable
from webapp.language.speech import said


class Experiment(Guarded):
    """A named group of runs."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint("project", "name", name="one_experiment_of_a_name")]

    def __str__(self) -> str:
        return self.name


class Sweep(Guarded):
    """Runs that were queued together: one operation's settings varied, or a paper reproduced."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sweeps")
    title = models.CharField(max_length=200)
    study = models.CharField(max_length=100, blank=True, help_text="Whose paper it reproduces.")
    varied = models.JSONField(default=list, help_text="The names of the parameters.")
    logarithmic = models.JSONField(default=list, help_text="Those that are spaced by ratio.")
    metric = models.CharField(max_length=100, blank=True, help_text="Empty: the runs' first.")

    def __str__(self) -> str:
        return self.title

    @property
    def said_title(self) -> str:
        """Its title is ours, but the names of the parameters in it are keys."""
        if self.study or not self.varied:
            return ": ".join(map(said, self.title.rsplit(": ", 1)))
        operation, colon, names = self.title.rpartition(": ")
        return said(operation) + colon + names


class RunState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (RunState.QUEUED, RunState.RUNNING)


class Run(Guarded, Claimable):
    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField(help_text="Counts the project's runs, for people.")
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="runs")
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    # Pinned at submission, so that later edits change nothing here.
    operation = models.CharField(max_length=100)
    params = models.JSONField()
    param_files = models.JSONField(default=dict)  # {parameter: {name, sha256}}
    inputs = models.CharField(max_length=64)  # hash of a stored list of {name, sha256, columns}
    chosen_items = models.JSONField(default=list)  # ids, unless it took the whole dataset
    input_notes = models.JSONField(default=list)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="runs")
    dataset_name = models.CharField(max_length=200, blank=True)
    synthetic = models.BooleanField(help_text="It rests on simulated or generated data.")

    sweep = models.ForeignKey(Sweep, models.SET_NULL, null=True, related_name="runs")
    variant = models.TextField(blank=True, help_text="Its place in the sweep. Repeats share one.")
    selected = models.BooleanField(default=False, help_text="It won a sweep, which flatters it.")

    state = models.CharField(max_length=10, choices=RunState, default=RunState.QUEUED)
    turn = models.PositiveIntegerField(default=0, help_text="Counts a sweep's runs; else 0.")
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    error_field = models.CharField(max_length=100, blank=True, help_text="The parameter at fault.")
    summary = models.TextField(blank=True)
    split = models.CharField(max_length=64, blank=True, help_text="Equal for comparable scores.")
    outputs = models.JSONField(default=dict)  # {file name: {sha256, size}}

    tags = models.JSONField(default=list)
    note = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("project", "number", name="one_run_of_a_number")]
        indexes = [
            models.Index(fields=["state", "operation", "user"]),
            models.Index(fields=["state", "user", "turn", "created"]),
            models.Index(fields=["started"]),
        ]

    def __str__(self) -> str:
        return f"Run {self.number:d}"

    @property
    def is_finished(self) -> bool:
        return self.state not in UNFINISHED

    @property
    def is_recording(self) -> bool:
        return self.operation == SESSION.name

    @property
    def declared(self) -> Operation | None:
        """Nothing, if its study has since been taken away."""
        return SESSION if self.is_recording else operations().get(self.operation)

    @property
    def seconds(self) -> float | None:
        return (
            (self.finished - self.started).total_seconds()
            if self.finished and self.started
            else None
        )

    def data_outputs(self) -> dict[str, dict[str, Any]]:
        """The files that could be the input of another run."""
        kinds = {kind for operation in operations().values() for kind in operation.reads}
        # Points may come as CSV or JSON, but a run writes those to report its result.
        data = (n for n in self.outputs if kind_of(n) != "table" and not n.endswith(".json"))
        # Exports of one thing share a stem. A picture of it is the poorest.
        names = sorted(data, key=lambda name: (kind_of(name) == "image", name))
        best = {stem_key(name): name for name in reversed(names) if kind_of(name) in kinds}
        return {name: self.outputs[name] for name in sorted(best.values())}

    def result(self) -> dict[str, Any]:
        """What `result.json` holds; empty unless the run succeeded."""
        stored = self.outputs.get(RESULT_NAME)
        return store.read_json(stored["sha256"]) if stored else {}


class Metric(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="metrics")
    name = models.CharField(max_length=100)
    title = models.CharField(max_length=200)
    value = models.FloatField()
    unit = models.CharField(max_length=20, blank=True)
    better = models.CharField(max_length=10, blank=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(fields=["name", "value"]),
            models.Index(fields=["run", "name", "value"]),  # sorts runs without reading a row
        ]

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class Event(models.Model):
    """Progress, a log line or a point of a curve. The id is the cursor that readers follow."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=20)
    data = models.JSONField()

    def __str__(self) -> str:
        return self.kind


class TrainedModel(Guarded):
    project = models.ForeignKey(Project, models.CASCADE, related_name="models")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="model")
    name = models.CharField(max_length=200)
    applied_by = models.CharField(max_length=100, help_text="The operation that predicts with it.")
    description = models.TextField()
    synthetic = models.BooleanField(help_text="It was trained on generated data.")
    simulated_only = models.BooleanField(
        default=False, help_text="It learned from its own simulations, and from no labelled file."
    )
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()

    class Meta:
        verbose_name = "model"

    def __str__(self) -> str:
        return self.name

    def pinned(self) -> dict[str, Any]:
        return {"name": self.name, "sha256": self.sha256}
