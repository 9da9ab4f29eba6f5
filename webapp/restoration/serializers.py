"""The shapes of the before/after viewer's requests and answers."""

from rest_framework import serializers

from ml.core import limits
from webapp.language.fields import Said

_PNG = "A PNG, as a data URL."


class CropSerializer(serializers.Serializer):
    left = serializers.IntegerField(min_value=0, help_text="In pixels of the upright picture.")
    top = serializers.IntegerField(min_value=0)
    width = serializers.IntegerField(min_value=1, max_value=limits.VIEWED_CROP_SIDE)
    height = serializers.IntegerField(min_value=1, max_value=limits.VIEWED_CROP_SIDE)
    params = serializers.DictField(default=dict, help_text="Those of restoration.restore.")


class DiagnosisSerializer(serializers.Serializer):
    kind = serializers.CharField()
    sentence = Said()
    estimates = serializers.DictField(help_text="As parameters of restoration.restore.")


class KernelSerializer(serializers.Serializer):
    picture = serializers.CharField(help_text=_PNG)
    width = serializers.IntegerField()
    height = serializers.IntegerField()


class OutcomeSerializer(serializers.Serializer):
    found = Said()
    done = Said(help_text='Follows "Mercek".')
    kernel = KernelSerializer(allow_null=True)


class RestoredCropSerializer(OutcomeSerializer):
    after = serializers.CharField(help_text=_PNG)
    difference = serializers.CharField(help_text=_PNG)
    notes = serializers.ListField(child=Said(), read_only=True, help_text="On the difference.")


class RestoredPictureSerializer(OutcomeSerializer):
    file = serializers.CharField()
    restored = serializers.CharField(help_text="Its name among the run's files.")
    count = serializers.IntegerField(help_text="Of the run's pictures, which are numbered from 1.")
