"""Which photos follow one crop through time."""

from collections.abc import Sequence

import numpy as np

from ml.core.items import Item
from ml.crops.regions.photos import Photos


def sites_of(photos: Photos, items: Sequence[Item]) -> np.ndarray:
    """(n,) text, for some of the photos in any order."""
    by_name = {item.name: site for item, site in zip(photos.items, photos.sites, strict=True)}
    return np.array([by_name[item.name] for item in items])


def sites_tell_class(sites: np.ndarray, truth: np.ndarray) -> bool:
    """Whether most photos are of a site with one class. Such a site is a class's folder or its
    name in the files' names, and decoding within it would hand the labels to the score."""
    site = np.unique(sites, return_inverse=True)[1]
    classes = np.bincount(np.unique(np.column_stack([site, truth]), axis=0)[:, 0])
    return bool(np.mean(classes[site] == 1) > 0.5)


def groups_divide_sites(sites: np.ndarray, groups: np.ndarray | None, times: np.ndarray) -> bool:
    """Whether groups are crops that grow side by side, as a tray's pots are and its years are not.

    That is so where most of a site's days have photos of several groups.
    """
    dated = ~np.isnat(times)
    if groups is None or not dated.any():
        return False
    days = np.datetime_as_string(times, "D")
    visits = np.unique(np.column_stack([sites, days, groups])[dated], axis=0)
    groups_seen = np.unique(visits[:, :2], axis=0, return_counts=True)[1]
    return bool(groups_seen[groups_seen > 1].sum() > len(visits) / 2)


def series_names(sites: np.ndarray, groups: Sequence[str] | np.ndarray | None) -> np.ndarray:
    """(n,) text: the site, and then the group unless it says the same."""
    if groups is None:
        return sites
    pairs = zip(sites.tolist(), groups, strict=True)
    return np.array([", ".join(filter(None, dict.fromkeys(pair))) for pair in pairs])
