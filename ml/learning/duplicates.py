"""Finding files that are one picture saved twice."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

# The largest RMS difference between copies, as a share of the picture's standard deviation.
TOLERANCE = 0.04
CANDIDATES = 6


def joined(*partitions: np.ndarray) -> np.ndarray:
    """Number the sets, (n,), that arise from joining items equal in any of the (n,) arrays."""
    links = []
    for values in partitions:
        _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
        links += [np.column_stack([np.arange(len(values)), first[inverse]])]
    return _components(np.concatenate(links), len(partitions[0]))


def copies(hashes: Sequence[str], thumbnails: np.ndarray) -> np.ndarray:
    """Give one number, (n,), to files with the same bytes or all but the same thumbnail.

    `thumbnails` is (n, h, w), with sides divisible by 4. A k-d tree of 4×4 block means proposes
    a few neighbours of each, so the work is near-linear; whole thumbnails decide.
    """
    n, height, width = thumbnails.shape
    coarse = thumbnails.reshape(n, 4, height // 4, 4, width // 4).mean(axis=(2, 4)).reshape(n, 16)
    _, neighbours = KDTree(coarse).query(coarse, k=range(1, min(CANDIDATES, n) + 1), eps=0.5)
    links = []
    for i, near in enumerate(neighbours):
        picture = thumbnails[i].astype(np.float32)
        squared_error = np.square(thumbnails[near] - picture).mean(axis=(1, 2))
        # Strictly less, so that blank frames, which have no variance, are not each other's copies.
        links += [(i, j) for j in near[squared_error < TOLERANCE**2 * picture.var()]]
    return joined(np.array(hashes), _components(np.array(links, int).reshape(-1, 2), n))


def _components(links: np.ndarray, n: int) -> np.ndarray:
    graph = coo_array((np.ones(len(links), bool), (links[:, 0], links[:, 1])), shape=(n, n))
    return connected_components(graph, directed=False)[1]
