"""torchvision's SSDLite320-MobileNetV3 as an ONNX graph. Only this module needs torch."""

import io
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision.models.detection import ssdlite320_mobilenet_v3_large
from torchvision.models.detection.image_list import ImageList

from ml.core.errors import InputError

_SIDE, _GREY = 320, 127.5


def untrained() -> nn.Module:
    """With no backbone weights torchvision builds the reduced tail that the COCO weights have."""
    return ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)


class _Decoded(nn.Module):
    """From BGR in 0 to 255, to every anchor's box (anchors, 4) and scores (anchors, 91)."""

    def __init__(self, ssd: Any) -> None:
        super().__init__()
        self.ssd = ssd
        # The first convolution takes over the order of the colours, and their scale.
        first = next(layer for layer in ssd.modules() if isinstance(layer, nn.Conv2d))
        first.weight.copy_(first.weight.flip(1) / _GREY)
        blank = torch.zeros(1, 3, _SIDE, _SIDE)
        maps = list(self.ssd.backbone(blank).values())
        (self.anchors,) = self.ssd.anchor_generator(ImageList(blank, [(_SIDE, _SIDE)]), maps)

    def forward(self, picture: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        maps = self.ssd.backbone(picture - _GREY)
        heads = self.ssd.head(list(maps.values()))
        boxes = self.ssd.box_coder.decode_single(heads["bbox_regression"][0], self.anchors)
        return boxes, heads["cls_logits"][0].softmax(dim=1)


def exported(weights: Path) -> bytes:
    ssd, file = untrained().eval(), io.BytesIO()
    try:
        ssd.load_state_dict(torch.load(weights, map_location="cpu", weights_only=True))
    except Exception as error:  # torch passes on whatever its zip reader and unpickler raise
        message = f"{weights.name} is damaged, or is not SSDLite's weights. Delete or replace it."
        raise InputError(message, "detector") from error
    with torch.no_grad(), warnings.catch_warnings():
        # The tracing exporter warns that it is the older one. The newer needs onnxscript.
        warnings.simplefilter("ignore")
        blank = torch.zeros(1, 3, _SIDE, _SIDE)
        torch.onnx.export(_Decoded(ssd).eval(), (blank,), file, opset_version=17, dynamo=False)  # type: ignore[arg-type]
    return file.getvalue()
