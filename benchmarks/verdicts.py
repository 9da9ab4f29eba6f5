"""How often the verdict claims a difference: `python -m benchmarks.verdicts`."""

import argparse

import numpy as np

from tests.ml.learning.rivals import Contest

EQUAL, UNEQUAL, LOPSIDED = (40,) * 5, (8, 15, 27, 50, 100), (5, 5, 5, 5, 180)
CONTESTS = {
    "accuracy, 200 independent items": Contest("accuracy", (1,) * 200),
    "accuracy, 30 independent items": Contest("accuracy", (1,) * 30),
    "accuracy, 5 groups of 40": Contest("accuracy", EQUAL, 0.4),
    "accuracy, 5 groups of 8 to 100": Contest("accuracy", UNEQUAL, 0.4),
    "accuracy, groups of 5, 5, 5, 5 and 180": Contest("accuracy", LOPSIDED, 0.4),
    "accuracy, 5 groups of 40, strong luck": Contest("accuracy", EQUAL, 1.5),
    "accuracy, 20 groups of 10": Contest("accuracy", (10,) * 20, 0.4),
    "accuracy, 5 models, 5 groups of 40": Contest("accuracy", EQUAL, 0.4, models=5),
    "accuracy, 3 seeds each, 20 groups of 10": Contest("accuracy", (10,) * 20, 0.4, 2, 3, 0.3),
    "map error, 30 points": Contest("cv_rmse", (1,) * 30),
    "PSNR, 12 pictures": Contest("psnr", (1,) * 12),
    "PSNR, 5 groups of 8 to 100": Contest("psnr", UNEQUAL, 0.4),
}
EDGES = (0.5, 1.0, 2.0)
RESAMPLES = 1000


def bootstrap_claims(contest: Contest, trials: int, seed: int) -> float:
    """The peer, on the first two models: a plain percentile bootstrap of whole groups."""
    rng, sizes, claims = np.random.default_rng(seed), np.array(contest.sizes), 0
    for _ in range(trials):
        first, second = contest.losses(rng).mean(axis=1)[:2]
        sums = np.bincount(contest.groups, first - second)
        drawn = rng.integers(len(sizes), size=(RESAMPLES, len(sizes)))
        low, high = np.quantile(sums[drawn].sum(1) / sizes[drawn].sum(1), [0.025, 0.975])
        claims += low > 0 or high < 0
    return claims / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000, help="a tenth as many for each edge")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    edges = " | ".join(f"found, edge {edge:g}" for edge in EDGES)
    print(f"| simulated | false claims | by a group bootstrap | {edges} |")
    print("|---" * (3 + len(EDGES)) + "|")
    for title, contest in CONTESTS.items():
        false = contest.false_claims(args.trials, args.seed)
        peer = bootstrap_claims(contest, args.trials, args.seed)
        found = (f"{contest.found(edge, args.trials // 10, args.seed):.0%}" for edge in EDGES)
        print(f"| {title} | {false:.1%} | {peer:.1%} | {' | '.join(found)} |", flush=True)


if __name__ == "__main__":
    main()
