"""The shapes of a verdict over REST."""

from rest_framework import serializers

from ml.learning.comparing.wording import OUTCOMES
from webapp.language.fields import Said


class PartQuery(serializers.Serializer):
    pair = serializers.IntegerField(
        default=0, min_value=0, max_value=10**6, help_text="Whose disagreements, among `pairs`."
    )
    start = serializers.IntegerField(
        default=0, min_value=0, max_value=10**9, help_text="How many disagreements to pass over."
    )


class SpreadSerializer(serializers.Serializer):
    mean = serializers.FloatField()
    sd = serializers.FloatField(allow_null=True, help_text="Between the repeats.")


class SideSerializer(serializers.Serializer):
    name = serializers.CharField()
    runs = serializers.ListField(child=serializers.CharField(), help_text="From `names`.")
    metrics = serializers.DictField(child=SpreadSerializer())


class TestedPairSerializer(serializers.Serializer):
    ahead = serializers.CharField(help_text="The side with the better score.")
    behind = serializers.CharField()
    outcome = serializers.ChoiceField(list(OUTCOMES.items()))
    sentence = Said()
    gain = serializers.FloatField(help_text="In the average group, in the unit of `metric`.")
    low = serializers.FloatField(allow_null=True, help_text="Of the corrected 95% interval.")
    high = serializers.FloatField(allow_null=True)
    p = serializers.FloatField(allow_null=True, help_text="Corrected for many comparisons.")
    items = serializers.IntegerField()
    groups = serializers.IntegerField()
    wins = serializers.IntegerField(help_text="Items on which `ahead` did better.")
    losses = serializers.IntegerField()


class DisagreementSerializer(serializers.Serializer):
    file = serializers.CharField(allow_blank=True)
    key = serializers.CharField()
    group = serializers.CharField(allow_blank=True)
    truth = serializers.CharField(allow_blank=True)
    ahead = serializers.CharField(allow_blank=True, help_text="That side's answer or score.")
    behind = serializers.CharField(allow_blank=True)
    gain = serializers.FloatField(help_text="Negative where `behind` did better.")
    thumbnail = serializers.CharField(allow_null=True, help_text="A path on this server.")


class ConfusionSerializer(serializers.Serializer):
    name = serializers.CharField()
    classes = serializers.ListField(child=serializers.CharField(allow_blank=True))
    counts = serializers.ListField(
        child=serializers.ListField(child=serializers.IntegerField()),
        help_text="With the truth down the rows.",
    )


class ComparedPictureSerializer(serializers.Serializer):
    caption = serializers.CharField()
    url = serializers.CharField(help_text="A path on this server.")


class PictureRowSerializer(serializers.Serializer):
    title = serializers.CharField(allow_blank=True)
    pictures = ComparedPictureSerializer(many=True)


class VerdictSerializer(serializers.Serializer):
    summary = Said(help_text="The verdict, in one sentence.")
    comparable = serializers.BooleanField()
    notes = serializers.ListField(child=Said())
    metric = serializers.CharField(allow_null=True, help_text="The one that was tested.")
    winner = serializers.CharField(allow_null=True, help_text="The side that beat all others.")
    sides = SideSerializer(many=True, help_text="Runs that differ only in seed are one side.")
    pairs = TestedPairSerializer(many=True)
    disagreement_count = serializers.IntegerField()
    disagreements = DisagreementSerializer(many=True, help_text="The largest first.")
    confusions = ConfusionSerializer(many=True)
    pictures = PictureRowSerializer(many=True)
