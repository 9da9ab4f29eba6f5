"""Synthetic tables of dated colours, with stages that are known."""

import csv
import io
from datetime import date, timedelta

import numpy as np

STAGES = ("bare", "early", "green", "ripe")


def field(site, farm, sown, seed, days=420, every=5):
    """Rows of one site, whose crop emerges `sown` days into the record."""
    rng = np.random.default_rng(seed)
    soil, height = rng.uniform(0.32, 0.36), rng.uniform(0.07, 0.13)
    for day in range(0, days, every):
        age = day - sown
        gcc = soil + height * np.interp(age, [0, 40, 110, 160], [0, 1, 1, 0]) + rng.normal(0, 0.001)
        rcc = 0.72 - gcc + 0.04 * (110 <= age < 160) + rng.normal(0, 0.002)
        yield {
            "site": site,
            "farm": farm,
            "date": str(date(2021, 3, 1) + timedelta(day)),
            "stage": STAGES[np.searchsorted([0, 30, 110, 160], age, side="right") % 4],
            "gcc": f"{gcc:.5f}",
            "rcc": f"{rcc:.5f}",
        }


def farms():
    """Three farms of two fields. Some of their crops stand over New Year."""
    sown = (40, 220, 90, 200, 60, 240)
    return [row for n, day in enumerate(sown) for row in field(f"f{n}", "abc"[n // 2], day, n)]


def as_csv(rows, columns=None, delimiter=","):
    text = io.StringIO()
    names = columns or list(rows[0])
    writer = csv.DictWriter(text, names, extrasaction="ignore", delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
