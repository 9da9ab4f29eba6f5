"""Training the denoiser on clean pictures, from nothing or onward from its weights."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import torch

from ml.learning import Watch
from ml.learning.loop import device, optimise
from ml.restoration.denoiser.leaves import dead_leaves
from ml.restoration.denoiser.network import Network
from ml.restoration.denoiser.patches import PATCH_PX, Batch, draw_batch

Sources = Sequence[Sequence[np.ndarray]]


def at_sizes(photo: np.ndarray, longest_px: Sequence[int]) -> list[np.ndarray]:
    """Reduced copies, which lose the photo's own noise. None is enlarged or under a patch."""
    scales = sorted({min(1, longest / max(photo.shape)) for longest in longest_px})
    return [
        cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for scale in scales
        if min(photo.shape[:2]) * scale >= PATCH_PX
    ]


def with_leaves(photos: Sequence[np.ndarray], count: int, seed: int) -> Sources:
    """Five parts of photos to three of generated pictures."""
    rng = np.random.default_rng(seed)
    leaves = [dead_leaves(rng, photos) for _ in range(count)]
    return [photos] * 5 + [leaves] * 3


def batch_error(network: Network, batch: Batch) -> torch.Tensor:
    """Told of more noise than there is, the network should smooth as if that noise were there.

    Users overstate σ, and so does deconvolution. Untaught, the network then shifts the brightness.
    """
    noisy, noise, wanted, weight = (torch.from_numpy(part).to(device()) for part in batch[:4])
    answers = network(noisy, noise)
    if batch.overstated:
        wanted = torch.cat([wanted[:-1], answers[-2:-1].detach()])
    error: torch.Tensor = ((answers - wanted).square().mean((1, 2, 3)) * weight).mean()
    return error


def train(
    network: Network,
    sources: Sources,
    steps: int,
    seed: int,
    *,
    rate: float,
    camera_share: float,
    validation_loss: Callable[[], float] | None = None,
    checks: int = 10,
    watch: Watch = lambda share, losses: None,
) -> None:
    """`camera_share` of the patches get a camera's noise, and the others white noise."""

    def batch_loss(rng: np.random.Generator) -> torch.Tensor:
        return batch_error(network, draw_batch(rng, sources, network.channels, camera_share))

    optimise(
        network,
        batch_loss,
        steps,
        seed,
        rate=rate,
        weight_decay=0.1,  # with no normalising layers, weights that double ruin the training
        muon=True,
        validation_loss=validation_loss,
        checks=checks,
        watch=watch,
    )
