from typing import Any

from django.db import models, transaction

from ml.core.operation import Operation
from ml.crops.regions.form import SUFFIX, Regions
from ml.crops.regions.params import REGIONS_KIND
from webapp import store
from webapp.accounts import tokens
from webapp.accounts.models import Scope, Token
from webapp.datasets.models import Dataset
from webapp.experiments.models import TrainedModel
from webapp.revisions import Revised

REGIONS_FILE = f"drawn{SUFFIX}"


class Drawing(Revised):
    """The regions of interest of a dataset's photos."""

    FORM = Regions

    dataset = models.OneToOneField(
        Dataset, models.CASCADE, primary_key=True, related_name="drawing"
    )

    def __str__(self) -> str:
        return f"{self.dataset}, revision {self.revision}"

    @property
    def regions(self) -> Regions:
        return Regions.model_validate(self.document)

    def taken_by(self, operation: Operation) -> list[str]:
        """The parameters that these regions fill, unless they are given a file."""
        names = [p.name for p in operation.parameters if p.reads == REGIONS_KIND.name]
        return names if self.document.get("regions") else []

    def pinned_for(self, operation: Operation) -> dict[str, dict[str, Any]]:
        return {
            name: {"name": REGIONS_FILE, "sha256": store.keep_text(self.regions.to_text())}
            for name in self.taken_by(operation)
        }


class Station(models.Model):
    """How a dataset takes photos from cameras. It is reached through the dataset."""

    dataset = models.OneToOneField(
        Dataset, models.CASCADE, primary_key=True, related_name="station"
    )
    model = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, related_name="+")
    column = models.TextField(blank=True, help_text="Empty: the column that is being labelled.")

    # The token posts in its maker's name, so it ends with their right to edit.
    token = models.OneToOneField(Token, models.SET_NULL, null=True, related_name="+")

    last_arrival = models.DateTimeField(null=True)
    last_news = models.TextField(blank=True, help_text="What became of the last photo.")
    last_failed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Station of {self.dataset}"

    @classmethod
    def of(cls, dataset: Dataset) -> "Station":
        """An unused one has no row, so that looking writes nothing."""
        return cls.objects.filter(dataset=dataset).first() or cls(dataset=dataset)

    @classmethod
    def change(cls, dataset: Dataset, **changes: Any) -> "Station":
        return cls.objects.update_or_create(changes, dataset=dataset)[0]

    @classmethod
    @transaction.atomic
    def new_token(cls, dataset: Dataset, user: Any) -> str:
        cls.revoke_token(dataset)
        token, secret = tokens.issue(user, f"Camera of {dataset.name}", Scope.UPLOAD, dataset)
        cls.change(dataset, token=token)
        return secret

    @classmethod
    def revoke_token(cls, dataset: Dataset) -> None:
        Token.objects.filter(pk=cls.of(dataset).token_id).delete()
