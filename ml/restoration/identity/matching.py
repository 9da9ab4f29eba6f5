"""Finding a picture in a library of thumbnails, with nothing known of its damage.

Averaging down to a thumbnail takes most noise away and leaves a blur a few pixels wide. Signatures
shortlist the library, and `explaining.explain` asks whether a candidate could be the original.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import fft

from ml.restoration.identity.explaining import LUMA, SIDE, Fit, aligned, explain, without_waves

SCALES = (8, 24)  # cosine terms a side: few survive the heaviest blur, and many tell twins apart
SHORTLIST = 8  # at each scale
SHORTLIST_SHARE = 0.75  # of the best similarity
ALIKE_SHARE = 0.97  # of the winner's evidence
BATCH = 512


class Match(NamedTuple):
    """`nearest` is the best candidate, and `found` is that if it passes. `alike` does as well."""

    nearest: int | None = None
    fit: Fit = Fit(0, 0, 1)
    alike: int | None = None
    found: int | None = None


def thumbnail(picture: Image.Image) -> np.ndarray:
    """(SIDE, SIDE, 3) uint8, whatever the picture's shape."""
    return np.asarray(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR).convert("RGB"))


def _signatures(thumbnails: np.ndarray) -> list[np.ndarray]:
    """Unit vectors at each scale. Terms are whitened, and capped so that no wave rules."""
    terms = fft.dctn(thumbnails @ LUMA, axes=(1, 2), norm="ortho")
    signatures = []
    for side in SCALES:
        frequency = np.hypot(*np.indices((side, side))).astype(np.float32)
        whitened = (terms[:, :side, :side] * frequency).reshape(len(terms), -1)
        capped = np.tanh(whitened / (2 * np.median(np.abs(whitened), 1, keepdims=True) + 1))
        signatures.append(capped / (np.linalg.norm(capped, axis=1, keepdims=True) + 1e-6))
    return signatures


class Library:
    """`thumbnails` is (n, SIDE, SIDE, 3) uint8."""

    def __init__(self, thumbnails: np.ndarray) -> None:
        self.thumbnails = thumbnails
        batches = np.split(thumbnails, range(BATCH, len(thumbnails), BATCH))
        self._signatures = [np.concatenate(s) for s in zip(*map(_signatures, batches), strict=True)]

    def find(self, query: np.ndarray, without: int | None = None) -> Match:
        """Match a thumbnail, as if the picture numbered `without` were not there."""
        match = self._match(query, without)
        # Only now, since a fence or a weave looks like periodic noise too.
        if match.found is None and (calm := without_waves(query)) is not None:
            second = self._match(calm, without)
            return match if second.found is None else second
        return match

    def _match(self, query: np.ndarray, without: int | None) -> Match:
        fits = {n: explain(query, self.thumbnails[n]) for n in self._shortlist(query, without)}
        size = len(self.thumbnails)
        if not any(fit.is_enough(size) for fit in fits.values()):
            for number in fits:
                moved = aligned(query, self.thumbnails[number])
                if moved is not None and (fit := explain(query, moved)).is_enough(size):
                    fits[number] = fit
        ranked = sorted(fits, key=lambda n: (-fits[n].rank, n))
        passed = [n for n in ranked if fits[n].is_enough(size)]
        if not passed:
            return Match(ranked[0], fits[ranked[0]]) if ranked else Match()
        best, *others = passed
        close = (n for n in others if fits[n].rank > ALIKE_SHARE * fits[best].rank)
        return Match(best, fits[best], next(close, None), best)

    def _shortlist(self, query: np.ndarray, without: int | None) -> set[int]:
        chosen: set[int] = set()
        for known, [asked] in zip(self._signatures, _signatures(query[None]), strict=True):
            similarity = known @ asked
            if without is not None:
                similarity[without] = -1
            best = np.argsort(-similarity, kind="stable")[:SHORTLIST]
            least = SHORTLIST_SHARE * max(similarity[best[0]], 0)
            chosen.update(best[similarity[best] > least].tolist())
        return chosen
