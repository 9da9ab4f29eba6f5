"""Splits, scores and classifiers that every study shares."""

from collections.abc import Callable

GALLERY_PICTURES = 48  # the most that one gallery of a result shows

# Told of each stretch of training: the share done, and the losses so far by the name of their
# series, such as {"training": 0.21, "validation": 0.3}.
Watch = Callable[[float, dict[str, float]], None]


def watch_part(watch: Watch, start: float, end: float, named: Callable[[str], str] = str) -> Watch:
    """For a stage that is this span of the training, and whose series `named` renames."""

    def told(share: float, losses: dict[str, float]) -> None:
        watch(start + (end - start) * share, {named(name): y for name, y in losses.items()})

    return told
