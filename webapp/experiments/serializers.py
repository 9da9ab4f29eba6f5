"""The shapes of runs and comparisons over REST."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rest_framework import serializers

from ml.core import limits
from ml.core.errors import InputError
from webapp.accounts.guarded_api import GuardedField
from webapp.accounts.models import Project
from webapp.datasets.models import Dataset
from webapp.experiments import turns
from webapp.experiments.models import Experiment, Metric, Run, RunState
from webapp.experiments.serializers_verdicts import VerdictSerializer
from webapp.language.fields import Said
from webapp.language.speech import said


class ExperimentSerializer(serializers.ModelSerializer):
    project = GuardedField(Project)

    class Meta:
        model = Experiment
        fields = ["id", "project", "name", "created"]
        validators: list[Any] = []

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        project = attrs.get("project") or getattr(self.instance, "project", None)
        namesakes = Experiment.objects.filter(project=project, name=attrs.get("name"))
        if any(other != self.instance for other in namesakes):
            raise InputError("The project has an experiment of that name already.", "name")
        return attrs


class SubmissionSerializer(serializers.Serializer):
    operation = serializers.CharField()
    dataset = GuardedField(Dataset, required=False)
    project = GuardedField(Project, required=False, help_text="If the operation reads no files.")
    items = serializers.ListField(
        child=serializers.UUIDField(),
        default=list,
        max_length=limits.REQUEST_FILES,
        help_text="Only these of the dataset's files.",
    )
    params = serializers.DictField(default=dict)
    experiment = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=200,
        help_text="A name, new or known. The dataset's name by default.",
    )


class RunSerializer(serializers.ModelSerializer):
    params = serializers.DictField()
    tags = serializers.ListField(child=serializers.CharField())
    error = Said()
    summary = Said()
    metrics = serializers.SerializerMethodField()
    files = serializers.SerializerMethodField(help_text="Names to fetch from files/NAME/.")
    model = serializers.UUIDField(source="model.id", allow_null=True, help_text="What it trained.")
    stalled = serializers.SerializerMethodField(help_text="Why no worker can take it, or nothing.")

    class Meta:
        model = Run
        fields = [
            *("id", "number", "project", "experiment", "operation", "params"),
            *("dataset", "dataset_name", "synthetic", "state", "created", "started", "finished"),
            *("error", "error_field", "summary", "metrics", "split", "files", "model"),
            *("sweep", "variant", "selected", "tags", "note", "stalled"),
        ]

    def get_metrics(self, run: Any) -> dict[str, float]:
        return {metric.name: metric.value for metric in run.metrics.all()}

    def get_stalled(self, run: Run) -> str:
        return said(self._explain(run.state, run.operation))

    @cached_property
    def _explain(self) -> Callable[[str, str], str]:
        return turns.explainer()

    def get_files(self, run: Run) -> list[str]:
        return list(run.outputs)


def _tags(**options: Any) -> serializers.ListField:
    tag = serializers.CharField(allow_blank=True, help_text="Commas part one tag from the next.")
    return serializers.ListField(child=tag, max_length=limits.RUN_TAGS, **options)


class RunChangeSerializer(serializers.Serializer):
    tags = _tags(required=False)
    note = serializers.CharField(required=False, allow_blank=True, max_length=limits.NOTE_CHARS)
    experiment = GuardedField(Experiment, required=False, help_text="Another of its project's.")
    experiment_name = serializers.CharField(
        required=False, max_length=200, help_text="Or an experiment's name, new or known."
    )


class OrganisingSerializer(serializers.Serializer):
    runs = serializers.ListField(
        child=serializers.UUIDField(),
        min_length=1,
        max_length=limits.ORGANISED_RUNS,
        error_messages={"required": "Choose at least one run."},
    )
    experiment = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="A name, new or known."
    )
    tags = _tags(default=list, help_text="To add.")


class EventSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(
        ["progress", "log", "curve", "restart"], help_text="A restart voids the events before it."
    )
    data = serializers.DictField()  # type: ignore[assignment]


class NewsSerializer(serializers.Serializer):
    state = serializers.ChoiceField(RunState.choices)
    events = EventSerializer(many=True)
    cursor = serializers.IntegerField(help_text="Pass it as `after` to go on.")
    last = serializers.BooleanField(help_text="No more events will come.")


class NewsQuery(serializers.Serializer):
    after = serializers.IntegerField(default=0, min_value=0, max_value=2**62)


class MetricSerializer(serializers.ModelSerializer):
    title = Said()

    class Meta:
        model = Metric
        fields = ["title", "value", "unit", "better", "low", "high"]


class ComparisonSerializer(VerdictSerializer):
    runs = RunSerializer(many=True)
    names = serializers.ListField(child=serializers.CharField(), help_text="One for each run.")
    query = serializers.CharField(help_text="Asks for this comparison again, here or as a page.")
    finished = serializers.BooleanField(help_text="No run is queued or running.")
    params = serializers.DictField(child=serializers.ListField(), help_text="Those that differ.")
    metrics = serializers.DictField(
        child=serializers.ListField(child=MetricSerializer(allow_null=True))
    )
    figures = serializers.ListField(child=serializers.DictField())
    curves = serializers.ListField(
        child=serializers.DictField(), help_text="The runs' live curves, overlaid."
    )
