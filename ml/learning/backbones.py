"""Pretrained image networks, from the Hugging Face hub or from the folder MERCEK_WEIGHTS."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
from torch import nn

from ml.core.errors import InputError
from ml.core.items import file_sha256
from ml.learning.weights_folder import in_weights_folder, weights_folder

FILE = "model.safetensors"
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

State = dict[str, torch.Tensor]


class NoWeights(InputError):
    """A backbone's weights are in neither the folder, the cache nor the hub."""


def _dinov2_in_timm(state: State) -> State:
    """The hub's file has the names of `transformers`, with the attention in three parts."""
    renamed = {
        "embeddings.cls_token": "cls_token",
        "embeddings.position_embeddings": "pos_embed",
        "embeddings.patch_embeddings.projection": "patch_embed.proj",
        "encoder.layer.": "blocks.",
        "attention.attention.query": "attn.qkv",
        "attention.output.dense": "attn.proj",
        "layer_scale": "ls",
        "lambda1": "gamma",
        "layernorm": "norm",
    }
    converted = {}
    for name, value in state.items():
        if ".query." in name:
            parts = [name.replace("query", part) for part in ("query", "key", "value")]
            value = torch.cat([state[part] for part in parts])
        elif any(part in name for part in (".key.", ".value.", "mask_token")):
            continue
        for old, new in renamed.items():
            name = name.replace(old, new)
        converted[name] = value
    return converted


@dataclass(frozen=True)
class Backbone:
    """`sha256` and `size` are those of the repository's `FILE` at `revision`."""

    title: str
    repository: str
    revision: str
    sha256: str
    size: int
    architecture: str  # timm's name
    channels: int  # of `feature_map`
    options: tuple[tuple[str, bool], ...] = ()
    convert: Callable[[State], State] = dict


BACKBONES = {
    "resnet18": Backbone(
        "ResNet-18",
        "timm/resnet18.a1_in1k",
        "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        46_807_446,
        "resnet18",
        512,
    ),
    "dinov2": Backbone(
        "DINOv2-small",
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        88_249_960,
        "vit_small_patch14_dinov2",
        384,
        (("dynamic_img_size", True),),
        _dinov2_in_timm,
    ),
}


def check_pin(name: str, sha256: str | None) -> None:
    """Raise ValueError unless a model file's backbone is one of ours, with the same weights."""
    if name not in BACKBONES or BACKBONES[name].sha256 != sha256:
        raise ValueError(f"it was trained on other weights of {name!r} than this Mercek uses")


def weights_at_hand(name: str) -> Path | None:
    """From the folder, else from the hub's cache."""
    import huggingface_hub as hub

    wanted, local = BACKBONES[name], in_weights_folder("*.safetensors")
    cached = hub.try_to_load_from_cache(wanted.repository, FILE, revision=wanted.revision)
    paths = [*local, Path(cached)] if isinstance(cached, str) else local
    return next((path for path in paths if _is_whole(path, wanted)), None)


def weights_file(name: str) -> Path:
    """Over the network only if they are not at hand."""
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_ETAG_TIMEOUT

    if found := weights_at_hand(name):
        return found
    wanted = BACKBONES[name]
    place = wanted.repository, FILE
    try:
        # The download itself would go on retrying a hub that cannot be reached.
        url = hub.hf_hub_url(*place, revision=wanted.revision)
        hub.get_hf_file_metadata(url, timeout=HF_HUB_ETAG_TIMEOUT)
        damaged = isinstance(hub.try_to_load_from_cache(*place, revision=wanted.revision), str)
        path = Path(hub.hf_hub_download(*place, revision=wanted.revision, force_download=damaged))
    except Exception as error:  # the client's errors have no common base
        raise _missing(wanted, "the Hugging Face hub did not supply them") from error
    if not _is_whole(path, wanted):
        raise _missing(wanted, "the hub's file is not the expected one")
    return path


def _is_whole(path: Path, wanted: Backbone) -> bool:
    try:
        return path.stat().st_size == wanted.size and file_sha256(path) == wanted.sha256
    except OSError:
        return False


def _missing(wanted: Backbone, cause: str) -> NoWeights:
    here = "no file in MERCEK_WEIGHTS matches" if weights_folder() else "MERCEK_WEIGHTS is not set"
    return NoWeights(
        f"The weights of {wanted.title} are missing: {here}, and {cause}. Go online once, or put "
        f"{FILE} of {wanted.repository} in a folder and name that in MERCEK_WEIGHTS."
    )


@cache
def backbone(name: str) -> nn.Module:
    """The frozen timm network, on the CPU. It is shared, so copy it before changing it."""
    path, wanted = weights_file(name), BACKBONES[name]
    import timm  # slow, so not before the weights are known to be there
    from safetensors.torch import load_file

    with torch.device("meta"):  # skips drawing first weights
        network = timm.create_model(wanted.architecture, **dict(wanted.options))  # type: ignore[arg-type]
    network.load_state_dict(wanted.convert(load_file(path)), assign=True)
    return network.eval().requires_grad_(False)


@cache
def backbone_in(name: str, dtype: torch.dtype) -> nn.Module:
    """To run under autocast. Only products lose precision, and their weights are cast once."""
    if dtype == torch.float32:
        return backbone(name)
    network = copy.deepcopy(backbone(name))
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.to(dtype)
    return network


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    """(n, 1 or 3, height, width) from 0 to 1, as both backbones take them."""
    mean, deviation = torch.tensor([_IMAGENET_MEAN, _IMAGENET_DEVIATION])[..., None, None]
    return ((pictures - mean) / deviation).contiguous(memory_format=torch.channels_last)


def feature_map(name: str, pictures: torch.Tensor) -> torch.Tensor:
    """The last layer, (n, channels, rows, columns), for pictures as `normalised` takes them.

    For DINOv2 the pictures' sides are multiples of 14, and the map holds its patches' tokens.
    """
    layers = backbone(name).forward_intermediates(  # type: ignore[operator]
        normalised(pictures), indices=1, norm=True, intermediates_only=True
    )
    return layers[0]


def first_filters(name: str) -> torch.Tensor:
    """The first convolution as a grey picture meets it: (filters, height, width)."""
    first = next(layer for layer in backbone(name).modules() if isinstance(layer, nn.Conv2d))
    return first.weight.sum(dim=1)
