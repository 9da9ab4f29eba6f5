"""The three networks of Aydın (2018). docs/wires.md lists the widths that we chose."""

import torch
from torch import nn
from torch.nn import functional

from ml.learning.backbones import backbone

BACKBONE = "resnet18"
FIRST_ALPHA = 0.99
_DROPOUT = 0.3


class Paper(nn.Module):
    """From whitened pictures, (n, 1, 227, 227). Pooling before ReLU is the same, and cheaper."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            nn.Sequential(nn.Conv2d(1, 12, 11, 4), nn.MaxPool2d(3, 2), nn.ReLU()),  # 27 × 27
            nn.Sequential(nn.Conv2d(12, 24, 5, 2), nn.MaxPool2d(2), nn.ReLU()),  # 6 × 6
            nn.Sequential(nn.Conv2d(24, 48, 4), nn.MaxPool2d(2, 1), nn.ReLU()),  # 2 × 2
        )
        self.classifier = nn.Sequential(nn.Flatten(), nn.Dropout(_DROPOUT), nn.Linear(192, classes))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.stages(pictures))


def frozen_stages(pictures: torch.Tensor) -> torch.Tensor:
    """ResNet-18's stem and first two stages, then a 3 × 3 pool: (n, 128, 14, 14)."""
    grey = pictures.expand(-1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
    names = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2")
    stages = nn.Sequential(*map(backbone(BACKBONE).get_submodule, names))
    return functional.max_pool2d(stages(grey), 3, 2)


class Transfer(nn.Module):
    """From `frozen_stages`, whose channels are first put on one scale."""

    mean: torch.Tensor
    gain: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(128, 1, 1))
        self.register_buffer("gain", torch.ones(128, 1, 1))
        self.convolution = nn.Conv2d(128, 32, 7)  # 8 × 8
        self.classifier = nn.Sequential(
            nn.MaxPool2d(3, 3, ceil_mode=True),  # 3 × 3
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(_DROPOUT),
            nn.Linear(288, classes),
        )

    def convolved(self, features: torch.Tensor) -> torch.Tensor:
        return self.convolution((features - self.mean) * self.gain)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.classifier(self.convolved(features))


class CrossStitch(nn.Module):
    """Two transfer networks, joined after their convolutions by α·A + (1 − α)·B.

    Their frozen stages are the same, so a stitch after those would change nothing.
    """

    def __init__(self, main: Transfer, other: Transfer) -> None:
        super().__init__()
        self.main, self.other = main.requires_grad_(False), other.requires_grad_(False)
        self.alpha = nn.Parameter(torch.tensor(FIRST_ALPHA))

    def train(self, mode: bool = True) -> "CrossStitch":
        """Both networks are frozen, so their dropout stays off."""
        return super().train(False)

    def both(self, features: torch.Tensor) -> torch.Tensor:
        """A and B, as (n, 2, 32, 8, 8)."""
        return torch.stack([self.main.convolved(features), self.other.convolved(features)], dim=1)

    def stitched(self, both: torch.Tensor, alpha: torch.Tensor | float) -> torch.Tensor:
        return self.main.classifier(alpha * both[:, 0] + (1 - alpha) * both[:, 1])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return self.stitched(self.both(features), self.alpha)
