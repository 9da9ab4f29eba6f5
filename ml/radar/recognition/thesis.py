"""A trained network of the thesis, with its preprocessing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, Field

from ml.core import limits
from ml.core.result import Figure
from ml.learning.backbones import BACKBONES, check_pin, first_filters
from ml.learning.loop import arrays_of, load_arrays
from ml.radar.files.line import Line
from ml.radar.recognition import explain
from ml.radar.recognition.method import Answers, placeless
from ml.radar.recognition.networks import BACKBONE, CrossStitch, Paper, Transfer, frozen_stages
from ml.radar.recognition.pictures import thesis_picture
from ml.radar.recognition.remembered import Measure

Kind = Literal["paper", "transfer", "multitask"]

_BATCH = 64
_TITLES = {
    "paper": "The thesis's CNN",
    "transfer": "The thesis's transfer network, on the frozen first stages of ResNet-18",
    "multitask": "The thesis's cross-stitch network, on the frozen first stages of ResNet-18",
}


class Settings(BaseModel, extra="forbid"):
    kind: Kind
    classes: int = Field(ge=2, le=limits.CLASSES)
    other_classes: int = Field(0, ge=0, le=limits.CLASSES)
    backbone_sha256: str | None
    scans: int = Field(ge=1)  # that it learned from


def network_input(kind: Kind, empty: np.ndarray | None, mirrored: bool, scan: Line) -> np.ndarray:
    """What the trained layers see, (channels, height, width), in half precision to save memory."""
    picture = thesis_picture(scan, empty)[None, :, :: -1 if mirrored else 1].copy()
    if kind != "paper":
        with torch.no_grad():
            picture = frozen_stages(torch.from_numpy(picture)[None])[0].numpy()
    return picture.astype(np.float16)


@dataclass(frozen=True)
class Thesis:
    """`measure` is `network_input` with all but the scan bound."""

    about: Settings
    network: Paper | Transfer | CrossStitch
    empty: np.ndarray | None
    measure: Measure

    @property
    def settings(self) -> dict[str, Any]:
        return self.about.model_dump()

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return arrays_of(self.network) | ({} if self.empty is None else {"empty": self.empty})

    @property
    def description(self) -> str:
        return f"{_TITLES[self.about.kind]}, trained on {self.about.scans:,} whitened scans."

    def batches(self, scans: Sequence[Line]) -> Iterator[torch.Tensor]:
        for first in range(0, len(scans), _BATCH):
            inputs = [self.measure(scan) for scan in scans[first : first + _BATCH]]
            yield torch.from_numpy(np.array(inputs)).float()

    @torch.no_grad()
    def answer(self, scans: Sequence[Line]) -> Answers:
        none = torch.zeros(0, self.about.classes)
        return placeless(torch.cat([none, *map(self.network, self.batches(scans))]).numpy())

    def explain(self, scan: Line) -> list[Figure]:
        picture = torch.from_numpy(thesis_picture(scan, self.empty))[None, None].requires_grad_()
        network = self.network
        if isinstance(network, Paper):
            title, filters = "Filters of the first convolution", network.state_dict()
            weights = filters["stages.0.0.weight"][:, 0]
            layers = {f"convolution {n}": network.stages[:n](picture) for n in (1, 2, 3)}
            logits = network(picture)[0]
        else:
            title, weights = "Filters of the first, frozen convolution", first_filters(BACKBONE)
            frozen = frozen_stages(picture)
            main = network.main if isinstance(network, CrossStitch) else network
            layers = {
                "the frozen stages": frozen,
                "the trained convolution": main.convolved(frozen),
            }
            logits = network(frozen)[0]
        (slope,) = torch.autograd.grad(logits.max() - logits.mean(), picture)
        return [
            explain.filters_figure(title, weights.numpy()),
            *(
                explain.activations_figure(f"Activations after {name}", maps[0].detach().numpy())
                for name, maps in layers.items()
            ),
            explain.saliency_figure("Saliency", scan, slope[0, 0].numpy()),
        ]


class Multitask(Thesis):
    network: CrossStitch

    @property
    def alpha(self) -> float:
        return self.network.alpha.item()

    @torch.no_grad()
    def classes_at(self, scans: Sequence[Line], alphas: np.ndarray) -> np.ndarray:
        parts = [
            torch.stack([self.network.stitched(both, a).argmax(dim=1) for a in alphas.tolist()])
            for both in map(self.network.both, self.batches(scans))
        ]
        return torch.cat(parts, dim=1).numpy()


def pin(kind: Kind) -> str | None:
    return None if kind == "paper" else BACKBONES[BACKBONE].sha256


def load(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Thesis:
    about, empty = Settings.model_validate(settings), arrays.get("empty")
    if empty is not None and not (
        empty.ndim == 2
        and empty.size
        and empty.dtype == np.float32
        and np.all(np.abs(empty) < limits.RADAR_AMPLITUDE)
    ):
        raise ValueError("its empty-soil scan is damaged")
    network: Paper | Transfer | CrossStitch = Paper(about.classes)
    if about.kind != "paper":
        check_pin(BACKBONE, about.backbone_sha256)
        network = Transfer(about.classes)
        if about.kind == "multitask":
            network = CrossStitch(network, Transfer(max(about.other_classes, 1)))
    load_arrays(network, arrays)
    recogniser = Multitask if about.kind == "multitask" else Thesis
    return recogniser(about, network, empty, partial(network_input, about.kind, empty, False))
