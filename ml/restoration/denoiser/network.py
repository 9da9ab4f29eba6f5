"""A bias-free residual U-Net that is told the noise (after Zhang et al. 2021, DRUNet)."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from ml.learning.loop import fast_dtype

WIDTHS = (48, 80, 112)  # channels at a half, a quarter and an eighth of the picture's size
BLOCKS = (2, 2, 2)  # residual blocks of a level, on the way down and again on the way up
STRIDE_PX = 8  # sides must be multiples of this

# The planes that describe the noise, at half size. WHITE holds the deviation of white noise. The
# others are flags: that the noise is a camera's, whose strength the network judges for itself,
# and that the values were clipped to black and white.
WHITE, CAMERA, CLIPPED = range(3)
FLAG = 0.1


class Convolution(nn.Module):
    """Its weights are a matrix, as Muon needs, and so already lie channels last."""

    def __init__(self, before: int, after: int, size: int = 3, gain: float = 1.0) -> None:
        super().__init__()
        self.size, inputs = size, before * size**2
        self.weight = nn.Parameter(torch.randn(after, inputs) * gain / inputs**0.5)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        kernel = self.weight.to(planes.dtype).view(len(self.weight), self.size, self.size, -1)
        stride, padding = (2, 0) if self.size == 2 else (1, self.size // 2)
        return functional.conv2d(planes, kernel.permute(0, 3, 1, 2), None, stride, padding)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(width, width), Convolution(width, width, gain=0.1)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        changed: torch.Tensor = self.second(self.first(planes).relu_())
        return changed.add_(planes)


class Level(nn.Module):
    """The blocks of one size, around all the smaller levels."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        width, self.last = widths[0], len(widths) == 1
        self.before = nn.Sequential(*(Block(width) for _ in range(blocks[0])))
        if not self.last:
            self.down = Convolution(width, widths[1], 2)
            self.inner = Level(widths[1:], blocks[1:])
            self.up = Convolution(widths[1], 4 * width, 1, gain=0.3)
            self.after = nn.Sequential(*(Block(width) for _ in range(blocks[0])))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        planes = self.before(planes)
        if not self.last:
            planes = self.after(planes + _unfolded(self.up(self.inner(self.down(planes)))))
        return planes


class Network(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.head = Convolution(4 * channels + 3, WIDTHS[0])
        self.body = Level(WIDTHS, BLOCKS)
        self.tail = Convolution(WIDTHS[0], 4 * channels, gain=0.01)

    def forward(self, noisy: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """`noisy` is (pictures, height, width, channels), white at 1, and so is the answer.

        `noise` is (pictures, height / 2, width / 2, 3).
        """
        count, height, width, channels = noisy.shape
        cells = (noisy - 0.5).view(count, height // 2, 2, width // 2, 2, channels).transpose(2, 3)
        planes = torch.cat([cells.flatten(3), noise], 3).permute(0, 3, 1, 2)
        planes = self.body(self.head(planes).to(fast_dtype(noisy.is_cuda)))
        return noisy - _unfolded(self.tail(planes)).permute(0, 2, 3, 1)


def _unfolded(planes: torch.Tensor) -> torch.Tensor:
    """Twice the size and a quarter of the channels, moved in whole runs of channels."""
    count, _, height, width = planes.shape
    cells = planes.permute(0, 2, 3, 1).reshape(count, height, width, 2, -1).transpose(2, 3)
    return cells.reshape(count, 2 * height, 2 * width, -1).permute(0, 3, 1, 2)
