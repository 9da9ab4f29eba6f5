"""Finding files that are one picture saved twice."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

# Copies differ by less than this share of the picture's standard deviation, in RMS,
TOLERANCE = 0.15
# and every other picture is at least this many times as far.
GAP = 2
CANDIDATES = 8


def joined(*partitions: np.ndarray) -> np.ndarray:
    """Number the sets, (n,), that arise from joining items equal in any of the (n,) arrays."""
    links = []
    for values in partitions:
        _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
        links += [np.column_stack([np.arange(len(values)), first[inverse]])]
    return _components(np.concatenate(links), len(partitions[0]))


def copies(hashes: Sequence[str], thumbnails: np.ndarray) -> np.ndarray:
    """Give one number, (n,), to files with the same bytes or all but the same thumbnail.

    `thumbnails` is (n, h, w), with sides divisible by 4. Near-copies are a few pictures that
    are each much closer to the others than to any else. Closeness alone would not do: it would
    chain the frames of a fixed camera into one set, and leave nothing to hold out.
    """
    _, first, file_of = np.unique(hashes, return_index=True, return_inverse=True)
    pictures = thumbnails[first]
    n, height, width = pictures.shape
    # A k-d tree of 4×4 block means proposes the neighbours, so the work is near-linear.
    coarse = pictures.reshape(n, 4, height // 4, 4, width // 4).mean(axis=(2, 4)).reshape(n, 16)
    _, neighbours = KDTree(coarse).query(coarse, k=range(1, min(CANDIDATES, n) + 1))
    proposed: Counter[frozenset[int]] = Counter()
    for picture, near in zip(pictures, neighbours, strict=True):
        distances = np.sqrt(np.square(pictures[near] - picture.astype(np.float32)).mean((1, 2)))
        order = np.argsort(distances, kind="stable")
        inner, outer = distances[order[:-1]], distances[order[1:]]
        ends = np.flatnonzero((inner < TOLERANCE * picture.std()) & (outer > GAP * inner))
        proposed.update(frozenset(near[order[: end + 1]].tolist()) for end in ends)
    agreed = (members for members, votes in proposed.items() if votes >= len(members))
    links = [(min(members), member) for members in agreed for member in members]
    return _components(np.array(links, int).reshape(-1, 2), n)[file_of]


def _components(links: np.ndarray, n: int) -> np.ndarray:
    graph = coo_array((np.ones(len(links), bool), (links[:, 0], links[:, 1])), shape=(n, n))
    return connected_components(graph, directed=False)[1]
