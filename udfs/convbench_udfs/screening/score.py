"""The screen's score: a sum of signals on fixed scales, so its threshold holds for any share of the domain."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from convbench_udfs.embedding import Vectors
from convbench_udfs.screening.contrast import Contrast

# What 0, 1, 2 and more keyword hits add to the margin. The first says the most.
HIT_BONUS = (0.0, 1.5, 2.0, 2.5)
# How far above the median everyday request a conversation must be, in the margin's units.
BAR = 0.8
NEIGHBOURS = 20
NEIGHBOURS_SHARE = 0.5
UNRELATED, IDENTICAL = 0.2, 0.98  # Cosines. A neighbour weighs as much as it is above the first.
OWN_WEIGHT = 0.3  # Among its neighbours, so that an opening with no near one is left to itself.


@dataclass(frozen=True)
class Scorer:
    """An opening's own evidence, blended with that of its neighbours in a sample of the logs."""

    contrast: Contrast
    sample: Vectors
    sample_evidence: NDArray[np.float64]

    @classmethod
    def of(cls, contrast: Contrast, sample: Vectors, hits: ArrayLike) -> Self:
        return cls(contrast, sample, _evidence(contrast, sample, hits))

    def scores(self, vectors: Vectors, hits: ArrayLike) -> NDArray[np.float64]:
        own = _evidence(self.contrast, vectors, hits)
        # Stored vectors have half precision, so these are exact, and the size of a batch cannot break a tie.
        cosines = vectors.astype(np.float64) @ self.sample.T
        cosines[cosines > IDENTICAL] = -1
        last = -min(NEIGHBOURS, len(self.sample))
        is_near = cosines >= np.maximum(np.partition(cosines, last)[:, [last]], UNRELATED)
        weights = (cosines - UNRELATED) * is_near
        company = (weights @ self.sample_evidence + OWN_WEIGHT * own) / (weights.sum(axis=1) + OWN_WEIGHT)
        return np.asarray((1 - NEIGHBOURS_SHARE) * own + NEIGHBOURS_SHARE * company).round(4)


def _evidence(contrast: Contrast, vectors: Vectors, hits: ArrayLike) -> NDArray[np.float64]:
    bonus = np.take(HIT_BONUS, np.asarray(hits), mode="clip")
    return np.asarray(contrast.margins(vectors.astype(np.float64)) + bonus - BAR)
