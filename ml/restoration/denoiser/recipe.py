"""How the shipped weights were trained: `python -m ml.restoration.denoiser.recipe PHOTOS OUT`.

docs/restoration-denoiser.md lists the photos. Each stage starts from the one before. The second
gives the colour weights, and the last the grey.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.numpy import load_file, save_file

from ml.learning.loop import seeded
from ml.restoration.denoiser.network import Network
from ml.restoration.denoiser.stored import packed, unpacked
from ml.restoration.denoiser.training import at_sizes, train, with_leaves

LONGEST_PX = (1600, 1100, 750, 500)
LEAVES = 2000
# The channels, the steps, the peak rate, and the share of patches with a camera's noise.
STAGES = (
    (3, 26_000, 0.004, 0.5),
    (3, 8_000, 0.002, 0.55),
    (1, 33_000, 0.003, 0.12),
    (1, 16_000, 0.0012, 0.06),
)


def grey_from(colour: Network) -> Network:
    """The colour network, shown the same picture in all three channels."""
    grey, state = Network(1), colour.state_dict()
    head, tail = state["head.weight"].unflatten(1, (9, 15)), state["tail.weight"]
    pixels = head[..., :12].unflatten(2, (4, 3)).sum(3)
    state["head.weight"] = torch.cat([pixels, head[..., 12:]], 2).flatten(1)
    state["tail.weight"] = tail.unflatten(0, (4, 3)).mean(1)
    grey.load_state_dict(state)
    return grey


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path, help="A stage whose file is here already is not redone.")
    args = parser.parse_args()
    photos = [
        reduced
        for path in sorted(args.photos.iterdir())
        for reduced in at_sizes(np.asarray(Image.open(path).convert("RGB")), LONGEST_PX)
    ]
    with seeded(0):
        network = Network(3)
    for number, (channels, steps, rate, camera_share) in enumerate(STAGES, 1):
        path = args.out / f"stage-{number}.safetensors"
        if not path.exists():
            network = network if channels == network.channels else grey_from(network)
            train(
                network,
                with_leaves(photos, LEAVES, seed=number),
                steps,
                seed=number,
                rate=rate,
                camera_share=camera_share,
                checks=40,
                watch=lambda share, losses: print(f"{share:.1%}", losses, flush=True),
            )
            save_file(packed(network), path)
        network = unpacked(load_file(path), channels)


if __name__ == "__main__":
    main()
