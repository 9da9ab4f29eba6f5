"""Writing the 1-day and 3-day summary tables of the PhenoCam network."""

import csv
import posixpath
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

import numpy as np

from ml.crops.colour import chromatic
from ml.crops.season.params import SeasonParams
from ml.crops.season.series import Series, levels
from ml.formats.text import bare

FOLDER = "phenocam"
_STATISTICS = ("mean", "std", "50", "75", "90")
COLUMNS = (
    *("date", "year", "doy", "image_count", "midday_filename"),
    *(f"midday_{name}" for name in ("r", "g", "b", "gcc", "rcc")),
    *(f"{band}_{name}" for band in "rgb" for name in _STATISTICS[:2]),
    *(f"{index}_{name}" for index in ("gcc", "rcc") for name in _STATISTICS),
    *("max_solar_elev", "snow_flag"),
    *(f"outlierflag_gcc_{name}" for name in ("mean", "50", "75", "90")),
)


def write_summaries(all_series: Sequence[Series], params: SeasonParams, out: Path) -> None:
    """XX is PhenoCam's code for any other type of vegetation."""
    (out / FOLDER).mkdir(exist_ok=True)
    stems: set[str] = set()
    for number, series in enumerate(all_series, 1):
        stem = re.sub(r"[^a-z\d.]+", "-", bare(series.site)).strip("-.")[:60] or "site"
        while stem in stems:
            stem += f"-{number}"
        stems.add(stem)
        for length in (1, 3):
            path = out / FOLDER / f"{stem}_XX_0001_{length}day.csv"
            with path.open("w", newline="", encoding="utf-8") as file:
                file.writelines(
                    f"# {line}".strip() + "\n" for line in _header(stem, length, params)
                )
                writer = csv.DictWriter(file, COLUMNS, restval="NA", lineterminator="\n")
                writer.writeheader()
                windows = series.windows(length).items()
                writer.writerows(_row(series, middle, days) for middle, days in windows)


def _header(site: str, length: int, params: SeasonParams) -> list[str]:
    """Some of PhenoCam's programs find these facts by their line, so unknown ones keep theirs."""
    today, unknown = date.today(), "NA"
    start, end = (min(round(h * 3600), 86399) for h in (params.from_hour, params.until_hour))
    facts = {
        "Site": site,
        "Veg Type": "XX",
        "ROI ID Number": "0001",
        **dict.fromkeys(("Lat", "Lon", "Elev", "UTC Offset"), unknown),
        "Image Count Threshold": 1,
        "Days to Aggregate": length,
        "Sun Elevation Min": unknown,
        "Time of Day Min": f"{start // 3600:02}:{start // 60 % 60:02}:{start % 60:02}",
        "Time of Day Max": f"{end // 3600:02}:{end // 60 % 60:02}:{end % 60:02}",
        "ROI Brightness Min": f"{params.darkest:g}",
        "ROI Brightness Max": f"{params.brightest:g}",
        "Creation Date": today,
        "Creation Time": "00:00:00",
        "Update Date": today,
        "Update Time": "00:00:00",
    }
    title = f"{length}-day product summary time series for {site}"
    return ["", title, "", *(f"{name}: {value}" for name, value in facts.items()), ""]


def _row(series: Series, middle: int, days: Sequence[int]) -> dict[str, object]:
    day = date.fromordinal(middle)
    row: dict[str, object] = {"date": day, "year": day.year, "doy": day.timetuple().tm_yday}
    row["outlierflag_gcc_90"] = int(series.spikes.issuperset(days))
    numbers = {"gcc_90": series.gcc_90(days)}
    nearest_first = sorted(days, key=lambda number: abs(number - middle))
    if frames := [frame for number in nearest_first for frame in series.days[number].frames]:
        name = posixpath.basename(frames[0].item.name)
        row |= {"image_count": len(frames), "midday_filename": name.lstrip("=+-@")}
        rgb = levels(frames)
        values = np.column_stack([rgb, chromatic(rgb)[:, [1, 0]]])
        rows = [values[0], values.mean(0), values.std(0), *np.percentile(values, (50, 75, 90), 0)]
        for quantity, (own, *figures) in zip(
            ("r", "g", "b", "gcc", "rcc"), np.array(rows).T, strict=True
        ):
            numbers[f"midday_{quantity}"] = own
            numbers |= {f"{quantity}_{s}": v for s, v in zip(_STATISTICS, figures, strict=True)}
    return row | {name: f"{value:.5f}" for name, value in numbers.items() if name in COLUMNS}
