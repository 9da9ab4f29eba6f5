"""crops.predict on photos, by the method that made the model."""

from collections.abc import Sequence

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.core.result import Result
from ml.crops.answers import APPLIED_BY, labelled_result
from ml.crops.operations import PredictParams
from ml.crops.paper import prediction as paper
from ml.crops.regions.files import split_regions


def predict(inputs: Sequence[Item], params: PredictParams, context: Context) -> Result:
    model = read_model(params.model, APPLIED_BY)
    photos = split_regions(inputs, params.regions, params.date_order)[0]
    if not photos:
        raise InputError("The inputs are all masks or regions. Add the photos to label.")
    if model.settings.get("method") == "default":
        from ml.crops.default import prediction as default  # the paper's needs no SciPy

        labels = default.label(inputs, model, params, context)
    else:
        labels = paper.label(photos, model, params.model, context)
    context.progress(1, "Done")
    return labelled_result(labels)
