"""Several sets of features, each with a linear classifier of its own, whose opinions are pooled.

The pool is a weighted mean of probabilities. A set that is confidently wrong about a new kind of
picture can therefore mislead by no more than its share.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ml.learning import discriminant
from ml.learning.logistic import logits, losses
from ml.learning.splits import Fold
from ml.learning.temperature import fit_temperature

PENALTIES = (1.0, 3.0, 0.3, 0.1, 0.01)  # of equally good ones, the first wins
LEAST_SHARE = 0.05
LEAST_PROBABILITY = 1e-4
_STEPS = 200

# By name, (n, views, d). View 0 is the item itself, and the others are altered copies of it.
Features = Mapping[str, np.ndarray]


class Member(NamedTuple):
    """One set's part in a pool. Its accuracy is on the folds that chose it, or NaN with none."""

    penalty: float
    temperature: float
    share: float
    accuracy: float


@dataclass(frozen=True)
class Pool:
    """`weights` are by name, (d + 1, classes), and give calibrated logits."""

    weights: dict[str, np.ndarray]
    shares: dict[str, float]

    def log_probabilities(self, features: Features) -> np.ndarray:
        """(n, classes). A mean of opinions is too hesitant, which one more temperature mends."""
        opinions = [
            share * softmax(logits(self.weights[name], features[name][:, 0]), axis=1)
            for name, share in self.shares.items()
        ]
        return np.log(np.sum(opinions, axis=0) + LEAST_PROBABILITY)


def fit(
    features: Features, truth: np.ndarray, rows: np.ndarray, classes: int, folds: Sequence[Fold]
) -> tuple[Pool, dict[str, Member], float]:
    """Learn from `rows`, choosing penalties and shares on `folds`, which divide those rows.

    Returns the pool, every set's part in it, and the temperature that calibrates it on the folds.
    """
    members, temperature = _choose(features, truth, classes, folds)
    shares = {name: member.share for name, member in members.items() if member.share}
    weights = {
        name: _weights(features[name][rows], truth[rows], classes, [members[name].penalty])[0]
        / members[name].temperature
        for name in shares
    }
    return Pool(weights, shares), members, temperature


def calibrate(held: np.ndarray, truth: np.ndarray) -> float:
    """The temperature for held-out logits, (m, classes), of any scale."""
    scale = float(held.std(axis=1).mean()) or 1
    return scale * fit_temperature(held / scale, truth, rival_only=True)


def _weights(x: np.ndarray, y: np.ndarray, classes: int, penalties: Sequence[float]) -> np.ndarray:
    return discriminant.fit(x.reshape(-1, x.shape[2]), y.repeat(x.shape[1]), classes, penalties)


def _choose(
    features: Features, truth: np.ndarray, classes: int, folds: Sequence[Fold]
) -> tuple[dict[str, Member], float]:
    # No choice can help a class that was held out whole, so it has no say in them.
    folds = [Fold(train, test[np.isin(truth[test], truth[train])]) for train, test in folds]
    folds = [fold for fold in folds if len(fold.test) and np.ptp(truth[fold.train])]
    if not folds:
        return dict.fromkeys(features, Member(PENALTIES[0], 1, 1 / len(features), np.nan)), 1
    tested = truth[np.concatenate([fold.test for fold in folds])]
    members, opinions = {}, []
    for name, x in features.items():
        held = np.concatenate([_held_out(x, truth, classes, fold) for fold in folds], axis=1)
        members[name], opinion = _best_penalty(held, tested)
        opinions.append(opinion)
    shares = _shares(np.array(opinions)[:, np.arange(len(tested)), tested])
    pooled = np.log(np.tensordot(shares, opinions, 1) + LEAST_PROBABILITY)
    chosen = {
        name: member._replace(share=float(share))
        for (name, member), share in zip(members.items(), shares, strict=True)
    }
    return chosen, calibrate(pooled, tested)


def _held_out(x: np.ndarray, truth: np.ndarray, classes: int, fold: Fold) -> np.ndarray:
    """Logits, (penalties, tested, views, classes). A class not trained on ties with the last."""
    fitted = _weights(x[fold.train], truth[fold.train], classes, PENALTIES)
    held = np.array([logits(weights, x[fold.test]) for weights in fitted])
    return np.maximum(held, held[..., np.unique(truth[fold.train])].min(axis=-1, keepdims=True))


def _best_penalty(held: np.ndarray, tested: np.ndarray) -> tuple[Member, np.ndarray]:
    """The penalty with the least calibrated loss over all views, and its opinions (tested,
    classes): the mean over views, so that a set which the alterations upset earns less say."""
    views, classes = held.shape[2:]
    flat, truth = held.reshape(len(held), -1, classes), tested.repeat(views)
    temperatures = [calibrate(one, truth) for one in flat]
    costs = [losses(one / t, truth).mean() for one, t in zip(flat, temperatures, strict=True)]
    best = int(np.argmin(np.round(costs, 6)))
    accuracy = float(np.mean(held[best, :, 0].argmax(axis=1) == tested))
    opinion = softmax(held[best] / temperatures[best], axis=2).mean(axis=1)
    return Member(PENALTIES[best], temperatures[best], 0, accuracy), opinion


def _shares(chances: np.ndarray) -> np.ndarray:
    """The likeliest mixture, (sets,), given each set's chance of the true class, (sets, tested).

    Expectation-maximisation, with one imaginary item for each set so that few items prove little.
    """
    chances = chances + LEAST_PROBABILITY
    shares = np.full(len(chances), 1 / len(chances))
    for _ in range(_STEPS):
        credit = shares * np.sum(chances / (shares @ chances), axis=1) + 1
        shares = credit / credit.sum()
    shares[shares < min(LEAST_SHARE, shares.max())] = 0
    return shares / shares.sum()
