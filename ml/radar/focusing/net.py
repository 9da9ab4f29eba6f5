"""The network that reads one flattened hyperbola, and names it in the user's classes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ml.radar.focusing.hyperbolas import FACTS
from ml.radar.focusing.kernels import BINS, TIMES

KINDS = ("none", "plastic", "asphalt", "metal", "stone")
SOILS = ("dry", "damp", "wet")
# What it measures of an object, each times a scale that makes its spread about 1. Lengths are in
# waves, and the depth is over the apex's time in periods, so that it holds beyond those trained on.
MEASURES = {"shift": 30, "depth": 20, "radius": 80, "permittivity": 1, "log_soil": 1.3}

_FILTERS, _WIDTH, _BLOCKS = 24, 128, 3


class Reading(NamedTuple):
    hidden: Tensor
    kinds: Tensor  # logits
    soils: Tensor  # logits
    measures: Tensor


class Reader(nn.Module):
    """Filters along each offset's echo, then residual layers over all offsets and the facts."""

    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(FACTS))
        self.register_buffer("spread", torch.ones(FACTS))
        self.filters = nn.Linear(TIMES + 1, _FILTERS)
        self.echo = nn.Linear(BINS * _FILTERS, _WIDTH)
        self.facts = nn.Linear(FACTS, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(_WIDTH),
                nn.Linear(_WIDTH, 2 * _WIDTH),
                nn.GELU(),
                nn.Linear(2 * _WIDTH, _WIDTH),
            )
            for _ in range(_BLOCKS)
        )
        self.out = nn.Linear(_WIDTH, len(KINDS) + len(SOILS) + len(MEASURES))

    def standardise(self, facts: Tensor) -> None:
        """By the training facts, (n, FACTS). One scale for the mean trace keeps its shape."""
        spread = facts.double().std(0, correction=0)
        spread[4:] = spread[4:].max() / 2
        self.centre, self.spread = facts.mean(0), torch.where(spread > 1e-20, spread, 1).float()

    def filtered(self, flat: Tensor) -> Tensor:
        return nn.functional.gelu(self.filters(flat))

    def forward(self, flat: Tensor, facts: Tensor) -> Reading:
        scaled = ((facts - self.centre) / self.spread).clamp(-8, 8)
        hidden = self.echo(self.filtered(flat).flatten(-2)) + self.facts(scaled)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return Reading(hidden, *self.out(hidden).split([len(KINDS), len(SOILS), len(MEASURES)], -1))

    def both_ways(self, flat: Tensor, facts: Tensor) -> Reading:
        """The mean of the line and its mirror image, which the same ground would give."""
        there, back = self(flat, facts), self(flat.flip(-2), facts)
        back = back._replace(measures=mirrored(back.measures))
        return Reading(*((a + b) / 2 for a, b in zip(there, back, strict=True)))


def mirrored(measures: Tensor) -> Tensor:
    return torch.cat([-measures[..., :1], measures[..., 1:]], -1)


class KindNames(nn.Module):
    """The user's classes, as they follow from the kind and soil that simulation has taught.

    A kind that the user's scans lack is named like the others that are not `sought`.
    """

    def __init__(self, classes: int, sought: str) -> None:
        super().__init__()
        self.sought = KINDS.index(sought)
        self.common = nn.Parameter(torch.zeros(2, classes))  # of the others, and of the sought
        self.by_kind = nn.Parameter(torch.zeros(len(KINDS), classes))
        self.by_soil = nn.Parameter(torch.zeros(len(SOILS), classes))

    def penalty(self) -> Tensor:
        loose = self.common.square().sum() + self.by_soil.square().sum()
        return 0.01 * loose + 0.1 * self.by_kind.square().sum()

    def forward(self, reading: Reading, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Each hyperbola's class logits, and its claim to speak for its scan."""
        kinds, soils = reading.kinds.log_softmax(-1), reading.soils.log_softmax(-1)
        is_sought = [int(kind == self.sought) for kind in range(len(KINDS))]
        table = ((self.common[is_sought] + self.by_kind)[:, None] + self.by_soil).log_softmax(-1)
        joint = (kinds[..., None] + soils[..., None, :]).flatten(-2).exp()
        logits = (joint @ table.flatten(0, 1).exp()).clamp_min(1e-12).log()
        # The sought kind speaks before any other object, and an object before an empty echo.
        claim = kinds[..., 1:].logsumexp(-1) + (2 * kinds[..., self.sought].exp()).log1p()
        return logits, 8 * claim


class DirectNames(nn.Module):
    """The user's classes, learned with no simulation. At first the strongest echo speaks."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.out = nn.Linear(_WIDTH, classes + 1)

    def forward(self, reading: Reading, facts: Tensor) -> tuple[Tensor, Tensor]:
        out = self.out(reading.hidden)
        return out[..., 1:].log_softmax(-1), out[..., 0] + 2 * facts[..., 0]


class Net(nn.Module):
    """`sought` is the kind that the simulated scene seeks, or None with no simulation."""

    def __init__(self, classes: int, sought: str | None) -> None:
        super().__init__()
        self.reader = Reader()
        self.names = KindNames(classes, sought) if sought else DirectNames(classes)

    def pooled(self, reading: Reading, facts: Tensor) -> tuple[Tensor, Tensor]:
        """Of (scans, hyperbolas, ...): each scan's log chances, and the hyperbola that led."""
        logits, claims = self.names(reading, facts)
        return (logits + claims.log_softmax(-1)[..., None]).logsumexp(-2), claims.argmax(-1)

    def forward(self, flat: Tensor, facts: Tensor) -> Tensor:
        read = self.reader if self.training else self.reader.both_ways
        return self.pooled(read(flat, facts), facts)[0]
