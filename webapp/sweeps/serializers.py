"""The shapes of sweeps, studies and reproductions over REST."""

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from ml.core import limits
from webapp.experiments.models import Sweep
from webapp.experiments.serializers import RunSerializer, SubmissionSerializer
from webapp.language.fields import Said


@extend_schema_field({"oneOf": [{"type": "string"}, {"type": "array", "items": {}, "minItems": 1}]})
class SpanField(serializers.JSONField):
    """A list of values, or text such as `1,3,5`, `all`, `1..20` or `0.001..1:4:log`."""


class SweepSubmissionSerializer(SubmissionSerializer):
    vary = serializers.DictField(
        child=SpanField(),
        default=dict,
        help_text="For each parameter a list, or text: `1,3,5`, `all`, `LOW..HIGH[:COUNT][:log]`.",
    )
    repeats = serializers.IntegerField(
        default=1, min_value=1, max_value=limits.SWEEP_RUNS, help_text="Each with the next seed."
    )
    samples = serializers.IntegerField(
        default=0,
        min_value=0,
        max_value=limits.SWEEP_RUNS,
        help_text="How many combinations to draw at random. 0 runs the whole grid.",
    )
    sample_seed = serializers.IntegerField(default=0, min_value=0, max_value=2**31 - 1)
    metric = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="Ranks them. Empty: their first."
    )


class ReproductionSubmissionSerializer(SubmissionSerializer):
    operation = None  # type: ignore[assignment]
    study = serializers.CharField()


class SweepListSerializer(serializers.ModelSerializer):
    title = serializers.CharField(source="said_title", max_length=200)
    varied = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Sweep
        fields = ["id", "project", "title", "study", "varied", "created"]


class FigureOfRunSerializer(serializers.Serializer):
    title = Said()
    value = serializers.FloatField()
    unit = serializers.CharField(allow_blank=True)
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)


class PaperRowSerializer(serializers.Serializer):
    title = Said()
    published = Said(help_text="As printed, on the paper's own data.")
    paper = FigureOfRunSerializer(allow_null=True, help_text="The paper's method, measured here.")
    default = FigureOfRunSerializer(allow_null=True)
    paper_run = serializers.UUIDField(source="paper_run.id", allow_null=True)
    default_run = serializers.UUIDField(source="default_run.id", allow_null=True)


class PaperSerializer(serializers.Serializer):
    citation = serializers.CharField()
    caption = Said()
    caution = Said()
    operation = serializers.CharField(help_text="Whose parameters a reproduction takes.")
    run_count = serializers.IntegerField()
    rows = PaperRowSerializer(many=True)
    notes = serializers.ListField(child=Said())


class StandingSerializer(serializers.Serializer):
    variant = serializers.CharField(allow_blank=True)
    mean = serializers.FloatField(allow_null=True)
    deviation = serializers.FloatField(allow_null=True, help_text="Over its repeats.")
    selected = serializers.BooleanField()


class SweepSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    project = serializers.UUIDField(source="project.id")
    title = serializers.CharField()
    study = serializers.CharField(allow_blank=True, help_text="Whose paper it reproduces.")
    varied = serializers.ListField(child=serializers.CharField())
    created = serializers.DateTimeField()
    finished = serializers.BooleanField(help_text="No run is queued or running.")
    summary = serializers.CharField()
    verdict = Said(help_text="Is the best really better?")
    query = serializers.CharField(allow_blank=True, help_text="Asks comparisons/ for its details.")
    metric = serializers.CharField(allow_blank=True)
    standings = StandingSerializer(many=True, help_text="The best first.")
    figures = serializers.ListField(child=serializers.DictField())
    paper = PaperSerializer(allow_null=True)
    runs = RunSerializer(many=True)


class StudySerializer(serializers.Serializer):
    name = serializers.CharField()
    title = Said()
    description = Said()
    operations = serializers.ListField(child=serializers.CharField())
    paper = PaperSerializer(allow_null=True)
