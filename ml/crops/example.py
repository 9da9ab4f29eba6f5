"""A synthetic season: fixed cameras look down on plots of a row crop, from sowing to stubble."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

STAGES = ("1_sown", "2_emerging", "3_canopy", "4_harvested")
STAGE_STARTS = (0.22, 0.5, 0.8)  # as shares of the season
SEASON_DAYS = 140
WIDTH, HEIGHT = 256, 192


def generate(folder: Path, plots: int = 6, visits: int = 16, seed: int = 0) -> None:
    """Write `plots × visits` dated JPEGs, and `labels.csv` with `file`, `stage` and `plot`."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for plot in range(1, plots + 1):
        rng = np.random.default_rng([seed, plot])
        soil, plants, lead = _soil(rng), _plants(rng), rng.uniform(-0.04, 0.04)
        for visit in range(visits):
            elapsed = (visit + 0.5) / visits
            stage = STAGES[np.searchsorted(STAGE_STARTS, elapsed + lead)]
            time = datetime(2024, 3, 1, 12) + timedelta(days=int(SEASON_DAYS * elapsed))
            name = f"synthetic_plot{plot}_{time:%Y-%m-%d_%H%M%S}.jpg"
            _photograph(soil, plants, elapsed + lead, rng).save(folder / name, quality=85)
            rows.append((name, stage, f"plot{plot}"))
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("file", "stage", "plot"), *rows])


def _noise(rng: np.random.Generator, grain_px: int) -> np.ndarray:
    """Smooth noise, (HEIGHT, WIDTH), with a standard deviation near 1."""
    coarse = rng.standard_normal((HEIGHT // grain_px, WIDTH // grain_px), np.float32)
    return np.asarray(Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def _soil(rng: np.random.Generator) -> np.ndarray:
    """The plot's bare ground, (HEIGHT, WIDTH, 3)."""
    clods = 0.06 * _noise(rng, 2) + rng.uniform(0.04, 0.08) * _noise(rng, 5)
    colour = np.array([128, 98, 70]) * rng.uniform(0.85, 1.15)
    return (1 + clods + 0.04 * _noise(rng, 32))[..., None] * colour


def _plants(rng: np.random.Generator) -> np.ndarray:
    """Each plant's x, y and vigour, (n, 3), in rows that lean a little."""
    spacing, lean = rng.uniform(36, 46), rng.uniform(-0.12, 0.12)
    x, y = np.meshgrid(np.arange(rng.uniform(0, 20), WIDTH + 20, spacing), np.arange(0, 200, 11))
    places = np.column_stack([(x + lean * (y - HEIGHT / 2)).ravel(), y.ravel()])
    places += rng.normal(0, 1.5, places.shape)
    return np.column_stack([places, rng.uniform(0.6, 1.2, len(places))])


def _photograph(
    soil: np.ndarray, plants: np.ndarray, age: float, rng: np.random.Generator
) -> Image.Image:
    """The plot at `age`, a share of the season, in that day's weather."""
    damp = 1 + 0.04 * _noise(rng, 24) + 0.03 * _noise(rng, 3)
    picture = Image.fromarray(np.clip(soil * damp[..., None], 0, 255).astype(np.uint8))
    if age > STAGE_STARTS[2]:
        leaves, length, width, colour = 5, 9.0, 1, np.array([205, 180, 115])
    else:
        length = float(np.interp(age, (0.19, 0.5, 0.65), (0, 14, 27)))
        ripeness = np.interp(age, (0.65, 0.8), (0, 1))
        colour = np.array([70, 140, 50]) + ripeness * np.array([95, 20, 15])
        leaves, width = int(np.ceil(length / 3)), 2 + int(length / 12)

    stems = np.tile(plants, (leaves, 1))
    angle = rng.uniform(0, 2 * np.pi, len(stems))
    reach = length * stems[:, 2] * rng.uniform(0.5, 1, len(stems))
    tips = stems[:, :2] + reach[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    shades = np.minimum(colour * rng.uniform(0.6, 1.3, (len(stems), 1)), 255).astype(int)
    draw = ImageDraw.Draw(picture)
    for line, shade in zip(np.hstack([stems[:, :2], tips]).tolist(), shades.tolist(), strict=True):
        draw.line(line, tuple(shade), width)

    exposure = rng.uniform(0.75, 1.2)
    picture = picture.point([min(255, round(level * exposure)) for level in range(256)] * 3)
    return picture.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9)))
