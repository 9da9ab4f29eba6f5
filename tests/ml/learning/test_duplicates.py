import io

import numpy as np
from PIL import Image

from ml.learning.duplicates import copies


def small(photo):
    return np.asarray(photo.convert("L").resize((64, 64), Image.Resampling.BICUBIC))


def numbered(thumbnails):
    return copies([f"{i:04}" for i in range(len(thumbnails))], np.array(thumbnails))


def test_noisy_copies_are_joined_and_other_pictures_are_not():
    rng = np.random.default_rng(0)
    pictures = rng.integers(20, 230, (30, 64, 64))
    noisy = pictures[[3, 3, 17]] + rng.integers(-2, 3, (3, 64, 64))
    sets = numbered(np.concatenate([pictures, noisy]).astype(np.uint8))
    assert sets[30:].tolist() == sets[[3, 3, 17]].tolist()
    assert len(set(sets)) == 30


def test_any_number_of_identical_files_is_one_set():
    pictures = np.random.default_rng(0).integers(256, size=(2, 64, 64), dtype=np.uint8)
    sets = copies(["a"] * 20 + ["b"], pictures[[0] * 20 + [1]])
    assert np.bincount(sets).tolist() == [20, 1]


def test_a_slowly_changing_scene_does_not_chain_into_one_set():
    first, last = np.random.default_rng(0).integers(256, size=(2, 64, 64))
    frames = [(first + (last - first) * t).astype(np.uint8) for t in np.linspace(0, 1, 100)]
    assert np.bincount(numbered(frames)).max() <= 2


def test_blank_frames_are_not_copies_of_each_other():
    blanks = [np.full((64, 64), level, np.uint8) for level in (0, 0, 1, 200)]
    assert len(set(numbered(blanks))) == 4


def test_resaved_real_frames_join_their_originals_and_not_their_neighbours(shared_data):
    originals, resaved = [], []
    for path in sorted((shared_data / "crops/plantcv_hourly").glob("*.jpg")):
        with Image.open(path) as photo:
            originals.append(small(photo))
            photo.save(file := io.BytesIO(), "JPEG", quality=60)
        resaved.append(small(Image.open(file)))
    sets = numbered(originals + resaved)
    assert sets[:48].tolist() == sets[48:].tolist()
    assert len(set(sets)) == 48
