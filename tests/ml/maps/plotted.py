"""Sheets that share no code or constants with the product's generator: Pillow, drawn large."""

from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

KINDS = ("solid", "gap", "outline", "ringed", "lines", "closed")
FINE = 4


def plotted_sheet(seed, kind, columns=10, rows=7, spacing_px=150, aspect=1.0, ink=(20, 20, 20)):
    """An RGB scan, and its crosses' x and y. Any other `kind` draws no grid.

    Parcels are blocks parallel to the grid, with overshot corners, among letters like crosses.
    "closed" grid lines end at the outer nodes.
    """
    rng = np.random.default_rng(seed)
    extent = spacing_px * np.array([columns + 0.2, (rows + 0.2) * aspect])
    size = (extent + 0.07 * extent[::-1]).astype(int)
    turn = np.exp(1j * rng.uniform(-0.06, 0.06))
    page = Image.new("RGB", tuple(size * FINE), (244, 240, 228))
    draw = ImageDraw.Draw(page)

    def place(z):
        return (z - complex(*extent) / 2) * turn + complex(*size) / 2

    def line(start, end, width_px, colour):
        side = 0.5j * width_px * (end - start) / abs(end - start)
        corners = place(np.array([start + side, end + side, end - side, start - side])) * FINE
        draw.polygon([(z.real, z.imag) for z in corners], colour)

    def scattered(count):
        return rng.uniform(0, extent, (count, 2)) @ [1, 1j]

    for corner in scattered(columns * rows):
        across, down = rng.uniform(0.3, 1.2, 2) * spacing_px * [1, 1j]
        lean, over = np.exp(1j * rng.choice([0, rng.uniform(0, 1.5)])), rng.choice([0, 0.12])
        path = corner + lean * np.array([0, across, across + down, down, 0])
        for start, end in pairwise(path):
            line(start - over * (end - start), end + over * (end - start), 1.6, (40, 40, 40))
    for spot in place(scattered(2 * columns * rows)) * FINE:
        text = "".join(rng.choice(list("0123456789+tx#/"), 3))
        draw.text((spot.real, spot.imag), text, (30, 30, 30), font_size=FINE * rng.integers(10, 20))

    column, row = np.meshgrid(np.arange(columns) + 0.6, np.arange(rows) + 0.6)
    nodes = spacing_px * (column + 1j * row * aspect)
    arm, width = rng.uniform(0.07, 0.13) * spacing_px, rng.uniform(1.3, 2.6)
    wide = max(0.2 * arm, 1.3 * width) * (1 + 1j)
    strokes = {
        "solid": [(0, arm)],
        "gap": [(0.45 * arm, arm)],
        "outline": [
            (wide, arm + 1j * wide.imag),
            (wide.conjugate(), arm - 1j * wide.imag),
            (arm + 1j * wide.imag, arm - 1j * wide.imag),
        ],
        "ringed": [(0, arm), *(0.5 * arm * 1j ** (np.array([k, k + 1]) / 4) for k in range(4))],
    }
    for node in nodes.ravel():
        for start, end in strokes.get(kind, []):
            for quarter in 1j ** np.arange(4):
                line(node + quarter * start, node + quarter * end, width, ink)
    if kind in ("lines", "closed"):
        for run in (*nodes, *nodes.T):
            stub = (run[1] - run[0]) * (0.4 if kind == "lines" else 0.004)
            line(run[0] - stub, run[-1] + stub, width, ink)

    scan = np.asarray(page.reduce(FINE).filter(ImageFilter.GaussianBlur(0.6)), np.float32)
    scan *= np.linspace(1, 0.7, size[0], dtype=np.float32)[:, None]
    scan += 5 * rng.standard_normal(scan.shape, np.float32)
    truth = place(nodes.ravel())
    return scan.clip(0, 255).astype(np.uint8), np.column_stack([truth.real, truth.imag])
