"""A small synthetic season from one field camera, which is knocked aside in the autumn."""

import io
from datetime import date, timedelta

import numpy as np
from PIL import Image

# The days on which the crop is half green.
RISING, FALLING = date(2024, 5, 10), date(2024, 8, 10)
SHIFT_DAY = "2024-09-15"


def field_season():
    """JPEGs by name, one every six days. The crop is on the left, and soil on the right."""
    rng = np.random.default_rng(0)
    clods = Image.fromarray(rng.uniform(0.6, 1.3, (24, 36)).astype(np.float32))
    ground = np.asarray(clods.resize((216, 144), Image.Resampling.BICUBIC))[..., None]
    soil, leaf, photos = np.array([128, 98, 70]), np.array([70, 140, 50]), {}
    for day in (date(2024, 3, 1) + timedelta(days) for days in range(0, 236, 6)):
        green = (np.tanh((day - RISING).days / 12) - np.tanh((day - FALLING).days / 12)) / 2
        cover = green * (np.arange(216) < 130)[:, None]
        left = 24 * (day.isoformat() >= SHIFT_DAY)
        scene = ground * (soil + cover * (leaf - soil)) * rng.uniform(0.9, 1.1)
        file = io.BytesIO()
        Image.fromarray(scene[:, left : left + 192].astype(np.uint8)).save(file, "JPEG")
        photos[f"east_{day:%Y_%m_%d}_120000.jpg"] = file.getvalue()
    return photos
