"""A small picture of a scene's cross-section."""

import io

import numpy as np
from PIL import Image, ImageDraw

from ml.formats.images import THUMBNAIL_PX
from ml.radar.simulation.geometry import cell_values, shape_patches
from ml.radar.simulation.scene import Scene

_SHADES = {1: (232, 240, 247), 1.5: (236, 224, 198), 8: (184, 150, 106), 40: (84, 62, 44)}  # by εr
_METAL = (24, 28, 34)
_SOURCE, _RECEIVER = (213, 94, 0), (0, 114, 178)
_MARK_PX = 4


def thumbnail(scene: Scene) -> bytes:
    """A JPEG in which slower materials are darker, with the first trace's antennas as dots."""
    patches = shape_patches(scene, scene.shapes)
    shade = np.log(cell_values(patches, scene.size, "permittivity"))
    pixels = np.empty((*scene.size, 3), np.uint8)
    for channel, levels in enumerate(zip(*_SHADES.values(), strict=True)):
        pixels[..., channel] = np.interp(shade, np.log(list(_SHADES)), levels)
    pixels[np.isinf(cell_values(patches, scene.size, "conductivity"))] = _METAL

    px_per_m = THUMBNAIL_PX / max(scene.width_m, scene.height_m)
    width, height = (max(round(side * px_per_m), 1) for side in (scene.width_m, scene.height_m))
    image = Image.fromarray(np.rot90(pixels)).resize((width, height), Image.Resampling.BOX)
    draw = ImageDraw.Draw(image)
    for antennas, colour in ((scene.sources, _SOURCE), (scene.receivers, _RECEIVER)):
        for antenna in antennas:
            draw.circle((antenna.x_m * px_per_m, height - antenna.y_m * px_per_m), _MARK_PX, colour)
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()
