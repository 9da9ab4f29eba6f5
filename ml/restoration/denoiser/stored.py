"""The networks' weights as plain arrays: 8 bits a weight, with a scale for each run of them."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ml.learning.loop import arrays_of, load_arrays, seeded
from ml.restoration.denoiser.network import Network

KINDS = {1: "grey", 3: "colour"}
_RUN = 16


def shipped_path(channels: int) -> Path:
    return Path(__file__).with_name("weights") / f"{KINDS[channels]}.safetensors"


@cache
def shipped(channels: int) -> Network:
    return unpacked(load_file(shipped_path(channels)), channels)


def packed(network: Network) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    for name, weights in arrays_of(network, f"{KINDS[network.channels]}.").items():
        runs = weights.reshape(len(weights), -1, math.gcd(weights.shape[1], _RUN))
        scale = np.maximum(np.abs(runs).max(2, keepdims=True), 1e-4).astype(np.float16)
        arrays |= {name: (127 * runs / scale).round().astype(np.int8), f"{name}.scale": scale}
    return arrays


def unpacked(arrays: Mapping[str, np.ndarray], channels: int) -> Network:
    """Raises ValueError for arrays that are not this network's."""
    with seeded(0):
        network = Network(channels)
    weights = {
        name: (array / np.float32(127) * arrays[f"{name}.scale"]).reshape(len(array), -1)
        for name, array in arrays.items()
        if f"{name}.scale" in arrays
    }
    load_arrays(network, weights, f"{KINDS[channels]}.")
    return network
