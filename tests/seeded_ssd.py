"""SSDLite with seeded weights, for where torchvision's cannot be had. The benchmark borrows it."""

import numpy as np
import torch

from ml.tracking.ssd import FILE
from ml.tracking.ssd_export import untrained


def as_tensor(image):
    return torch.from_numpy(np.ascontiguousarray(image[..., ::-1])).permute(2, 0, 1) / 255


def torchvision_call(model, image):
    with torch.inference_mode():
        return model([as_tensor(image)])[0]


@torch.no_grad()
def save_seeded_weights(folder, images):
    """With fresh BatchNorm statistics the signal dies out, and every picture gives one output."""
    torch.manual_seed(0)
    model = untrained().eval()
    batch = model.transform([as_tensor(image) for image in images[:4]])[0].tensors
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.train().momentum = 1.0
            # Most units stay on their linear part, or rounding errors would grow layer by layer.
            layer.bias.fill_(1.0)
            layer.weight.fill_(0.5)
    logits = model.head(list(model.backbone(batch).values()))["cls_logits"]
    # As in a trained network, the background wins at all but a few dozen anchors.
    gain = 3 / logits.std()
    odds = (gain * logits[..., 1:]).amax(dim=2) - gain * logits[..., 0]
    for block in model.head.classification_head.module_list:
        block[1].weight *= gain
        block[1].bias[::91] += odds.quantile(0.995)
    torch.save(model.state_dict(), folder / FILE)
    return folder / FILE
