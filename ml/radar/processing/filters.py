"""Filters on (samples, traces) arrays of float32. None changes its input."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import fft, linalg, ndimage
from threadpoolctl import threadpool_limits

_BLOCK_VALUES = 1 << 17  # so that a block's copies stay in the cache
_THREADED_BLOCKS = 16  # fewer are done before a thread has started
_GRAM_VALUES = 1 << 22


def by_traces(
    function: Callable[[np.ndarray], np.ndarray], data: np.ndarray, threads: int = 1
) -> np.ndarray:
    """Apply to blocks of traces a function that treats each trace alone."""
    result, width = np.empty(data.shape, np.float32), max(_BLOCK_VALUES // len(data), 16)

    def block(first: int) -> None:
        part = np.s_[:, first : first + width]
        result[part] = function(np.ascontiguousarray(data[part]))

    starts = range(0, data.shape[1], width)
    with ThreadPoolExecutor(threads) as pool:
        run = pool.map if threads > 1 and len(starts) >= _THREADED_BLOCKS else map
        list(run(block, starts))
    return result


def odd_size(width: float, length: int) -> int:
    """The odd number nearest to `width`, at least 3, and no more than a mirrored `length` holds."""
    return 2 * int(np.clip(width // 2, 1, length)) + 1


def running_mean(data: np.ndarray, width: float) -> np.ndarray:
    """Down each trace, mirrored at the ends.

    The window is put together from sums of 1, 2, 4, ... samples. Unlike a running total, these
    never subtract, so a loud direct wave leaves no rounding error in the quiet after it.
    """
    size, used = odd_size(width, len(data)), 1
    sums = np.pad(data, [(size // 2, size // 2), (0, 0)], "symmetric")
    total = sums[: len(data)].copy()
    for bit in range(1, size.bit_length()):
        half = 1 << (bit - 1)
        sums = sums[:-half] + sums[half:]
        if size >> bit & 1:
            total += sums[used : used + len(data)]
            used += 2 * half
    total /= size
    return total


def without_local_mean(data: np.ndarray, traces: int) -> np.ndarray:
    """Less the mean of the `traces` about each trace."""
    mean = ndimage.uniform_filter1d(data, odd_size(traces, data.shape[1]), axis=1)
    return np.subtract(data, mean, out=mean)


def bandpass(data: np.ndarray, low: float, high: float, order: int, threads: int = 1) -> np.ndarray:
    """The response of a Butterworth filter run forwards and back. Corners are in cycles a sample.

    The cosine transform mirrors each trace at its ends, so that no step rings there.
    """
    size = fft.next_fast_len(len(data), real=True)
    cycles = np.arange(size) / (2 * size)
    with np.errstate(divide="ignore", over="ignore"):
        response = 1 / (1 + (cycles / high) ** (2 * order))
        if low:
            response /= 1 + (low / cycles) ** (2 * order)
    weights = response.astype(np.float32)[:, None]

    def filtered(block: np.ndarray) -> np.ndarray:
        spectra = fft.dct(np.pad(block, [(0, size - len(data)), (0, 0)], "symmetric"), axis=0)
        spectra *= weights
        return fft.idct(spectra, axis=0, overwrite_x=True)[: len(data)]

    return by_traces(filtered, data, threads)


def agc(data: np.ndarray, width: float, max_gain: float, threads: int = 1) -> np.ndarray:
    """Each sample over the RMS of `width` samples about it.

    No sample gains more than `max_gain` times as much as the loudest part of its trace.
    """

    def levelled(block: np.ndarray) -> np.ndarray:
        energy = running_mean(block * block, width)
        floor = np.maximum(energy.max(axis=0) / max_gain**2, np.finfo(np.float32).tiny)
        return block / np.sqrt(np.maximum(energy, floor, out=energy), out=energy)

    return by_traces(levelled, data, threads)


def _patterns(wide: np.ndarray, strongest: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues and eigenvectors of `wide @ wide.T`, summed in double precision."""
    gram, width = np.zeros((len(wide),) * 2), max(_GRAM_VALUES // len(wide), 1)
    for first in range(0, wide.shape[1], width):
        block = wide[:, first : first + width].astype(float)
        gram += block @ block.T
    wanted = None if strongest is None else (max(len(gram) - strongest, 0), len(gram) - 1)
    with threadpool_limits(1):  # its many small products wait on each other on a busy machine
        energies, vectors = linalg.eigh(gram, subset_by_index=wanted, overwrite_a=True)
    return np.maximum(energies, 0), vectors


def without_components(data: np.ndarray, count: int) -> np.ndarray:
    """Less its `count` strongest singular components."""
    if data.shape[0] > data.shape[1]:
        return np.ascontiguousarray(without_components(data.T, count).T)
    vectors = _patterns(data, count)[1].astype(np.float32)
    shared = np.dot(vectors, vectors.T @ data)
    return np.subtract(data, shared, out=shared)


def whiten(data: np.ndarray, beta: float) -> np.ndarray:
    """X·V·diag((D+β)^-½)·Vᵀ, where X is `data` less each trace's mean and XᵀX = V·diag(D)·Vᵀ.

    On a long line the same matrix is found from the smaller XXᵀ = U·diag(D)·Uᵀ, as
    U·diag((D+β)^-½)·Uᵀ·X.
    """
    centred = data - data.mean(axis=0, dtype=float).astype(np.float32)
    tall = data.shape[0] > data.shape[1]
    energies, vectors = _patterns(centred.T if tall else centred)
    # Directions with no energy hold only rounding errors, which a small β would blow up.
    scales = (energies > energies.max() * 1e-13) / np.sqrt(energies + beta)
    mixing = ((vectors * scales) @ vectors.T).astype(np.float32)
    return centred @ mixing if tall else mixing @ centred
