"""REST fields for the product's own text."""

from typing import Any

from rest_framework import serializers

from webapp.language.speech import said


class Said(serializers.CharField):
    """Answered in the request's language. Never use it for what a client sends back."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, read_only=True)

    def to_representation(self, value: Any) -> str:
        return said(super().to_representation(value))
