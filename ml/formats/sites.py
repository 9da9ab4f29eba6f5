"""Which camera position each picture comes from."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime
from itertools import pairwise

from ml.core.items import Item
from ml.formats.dates import around_date, split_folder
from ml.formats.exif import Place, exif_place
from ml.formats.kinds import kind_of
from ml.formats.labels import column_names, column_values
from ml.formats.text import fold

# In order of preference, in lower case and without punctuation.
SITE_COLUMNS = (
    *("site", "sitename", "siteid", "station", "camera", "istasyon", "kamera", "saha"),
    *("field", "tarla", "plot", "parsel"),
)
SAME_PLACE_M = 200  # well over a phone's error of position

_CAMERA_WORDS = re.compile(
    r"(img|image|pxl|dsc[nf]?|dji|mvimg|photo|foto|pic|picture|snap(shot)?|frame|capture"
    r"|whatsapp (image|görsel)|wa|screenshot|utc|)[\W_]*(\d+(h|_[a-z])?)?"
)
_NUMBER = re.compile(r"(\d+)[-_. ]+")
_INFRARED = re.compile(r"(?:^|[-_ ])(?:N?IR|NDVI)(?=[-_ .]|$)")


def site_column_rank(heading: str) -> int | None:
    """Lower for a column name that more surely holds the site; None for any other name."""
    letters = re.sub(r"[\W_]", "", fold(heading))
    return SITE_COLUMNS.index(letters) if letters in SITE_COLUMNS else None


def is_infrared(name: str) -> bool:
    """PhenoCam keeps a twin of each photo, taken without the filter: site_IR_2024_03_21.jpg."""
    return bool(_INFRARED.search(posixpath.basename(name)))


def sites_of(
    items: Sequence[Item],
    times: Sequence[datetime | None],
    column: str = "",
    read_place: Callable[[Item], Place] = exif_place,
) -> list[str]:
    """Each item's site, or "": from a column, else its name, its folder or its EXIF."""
    ranked = [(r, key) for key in column_names(items) if (r := site_column_rank(key)) is not None]
    named = _from_names(items, times)
    if items and (column or ranked):
        given = column_values(items, column or min(ranked)[1], "site")
        sites = [own or name for own, name in zip(given, named, strict=True)]
        for _, key in [] if column else sorted(ranked)[1:]:
            sites = divided(sites, [item.columns.get(key, "") for item in items], times)
        return sites
    # A few names with a site must not merge the cameras of all the others.
    rest = [place for place, name in enumerate(named) if not name]
    if any(times[place] for place in rest):
        found = _from_places([items[p] for p in rest], [times[p] for p in rest], read_place)
        for place, site in zip(rest, found, strict=True):
            named[place] = site
    return named


def divided(sites: Sequence[str], parts: Sequence[str], times: Sequence[date | None]) -> list[str]:
    """Each site, as "site/part" where several of its parts, such as plots, share a period.

    Parts that follow each other, as a replaced camera does, stay one site.
    """
    seen: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for site, part, time in zip(sites, parts, times, strict=True):
        if part and time:
            seen[fold(site)][part].append(time.toordinal())
    spans = {site: sorted((min(d), max(d)) for d in own.values()) for site, own in seen.items()}
    shared = {site for site, own in spans.items() if any(b[0] <= a[1] for a, b in pairwise(own))}
    return [
        "/".join(filter(None, (site, part))) if fold(site) in shared else site
        for site, part in zip(sites, parts, strict=True)
    ]


def _from_places(
    items: Sequence[Item], times: Sequence[datetime | None], read_place: Callable[[Item], Place]
) -> list[str]:
    if filed := _from_folders([item.name for item in items], times):
        return filed
    places = [read_place(i) if kind_of(i.name) == "image" else (None, "") for i in items]
    if all(position for position, _ in places):
        return _clustered([position for position, _ in places if position])
    serials = [serial for _, serial in places]
    return serials if _side_by_side(serials, times) else [""] * len(items)


def _from_folders(names: Sequence[str], times: Sequence[datetime | None]) -> list[str] | None:
    """Without their dates. In a folder for each visit, a name that comes again is a plot's."""
    paths = [posixpath.split(posixpath.splitext(name)[0]) for name in names]
    undated = {folder: split_folder(folder)[0] for folder in {folder for folder, _ in paths}}
    folders = [undated[folder] for folder, _ in paths]
    plots = [_words(stem) if undated[folder] != folder else "" for folder, stem in paths]
    by_plot = _come_again(plots, times) and _side_by_side(plots, times)
    if _side_by_side(folders, times):
        # An upload keeps the outer folder's name and the command line does not.
        if len(set(own := list(map(posixpath.basename, folders)))) == len(set(folders)):
            folders = own
        return divided(folders, plots, times) if by_plot else folders
    return plots if by_plot else None


def _from_names(items: Sequence[Item], times: Sequence[datetime | None]) -> list[str]:
    """The words before the date, or else after it."""
    stems = (posixpath.splitext(posixpath.basename(item.name))[0] for item in items)
    sides = [around_date(_INFRARED.sub("", s), t) for s, t in zip(stems, times, strict=True)]
    before, after = ([_words(side[end]) for side in sides] for end in (0, 1))
    numbers = [found[1] if (found := _NUMBER.fullmatch(side[0])) else "" for side in sides]
    if _come_again(numbers, times):  # so they are plots, and not a count of photos
        before = [words or number for words, number in zip(before, numbers, strict=True)]
    names = before if any(before) or 2 * sum(map(bool, after)) <= len(after) else after
    if 2 * len(set(names)) > len(names) > 2:  # hardly any repeats, so the digits count photos
        # A visit or two to each plot has few repeats too. Then only 001 and the like are counts.
        count = r"\d+" if len({time.date() for time in times if time}) > 2 else r"0\d\d+"
        names = [_words(re.sub(rf"^{count}[-_ ]|(?<!\d){count}$", "", name)) for name in names]
    spellings: dict[str, str] = {}
    return [spellings.setdefault(fold(name), name) for name in names]


def _come_again(names: Sequence[str], times: Sequence[datetime | None]) -> bool:
    visits = {(name, time.date()) for name, time in zip(names, times, strict=True) if name and time}
    return 0 < 2 * len({name for name, _ in visits}) <= len(visits)


def _words(text: str) -> str:
    text = text.strip("-_. ()")
    return "" if _CAMERA_WORDS.fullmatch(fold(text)) else text


def _side_by_side(groups: Sequence[str], times: Sequence[datetime | None]) -> bool:
    """Two cameras run on the same days. Months, stages and a replaced camera follow each other."""
    by_day: dict[date, set[str]] = defaultdict(set)
    for group, time in zip(groups, times, strict=True):
        if time:
            by_day[time.date()].add(group)
    return 2 * sum(len(found) > 1 for found in by_day.values()) > len(by_day)


def _clustered(positions: Sequence[tuple[float, float]]) -> list[str]:
    """Positions are named after the first that is near them. One place needs no name."""
    centres: dict[str, tuple[float, float]] = {}
    names = []
    for lat, lon in positions:
        east = math.cos(math.radians(lat))
        near = (
            name
            for name, (a, b) in centres.items()
            if 111_200 * math.hypot(lat - a, (lon - b) * east) < SAME_PLACE_M
        )
        names.append(next(near, f"{lat:.3f}, {lon:.3f}"))
        centres.setdefault(names[-1], (lat, lon))
    return names if len(centres) > 1 else [""] * len(names)
