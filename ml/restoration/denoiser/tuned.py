"""A denoiser that a user trained, from its model file."""

from functools import lru_cache

from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import read_model
from ml.restoration.denoiser.stored import KINDS, shipped, unpacked
from ml.restoration.denoiser.use import Denoiser

APPLIED_BY = "restoration.restore"


@lru_cache(maxsize=4)
def denoiser_of(model: Item | None) -> Denoiser:
    """A model is for grey or for colour pictures. The others get the shipped weights."""
    if model is None:
        return Denoiser()
    stored = read_model(model, APPLIED_BY)
    try:
        channels = {kind: count for count, kind in KINDS.items()}[str(stored.settings["pictures"])]
        network = unpacked(stored.arrays, channels)
    except (KeyError, TypeError, ValueError) as error:
        message = f"{model.name} does not hold a whole denoiser. Run restoration.tune again."
        raise InputError(message, "model") from error
    return Denoiser(lambda wanted: network if wanted == channels else shipped(wanted))
