import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.exposure import equalize_hist
from skimage.feature import graycomatrix, graycoprops

from ml.crops import texture

VECTORS = {
    "L5": [1, 4, 6, 4, 1],
    "E5": [-1, -2, 0, 2, 1],
    "S5": [-1, 0, 2, 0, -1],
    "R5": [1, -4, 6, -4, 1],
}


@pytest.fixture(scope="module", params=["generated", "real"])
def greys(request, season):
    if request.param == "real":
        paths = sorted((request.getfixturevalue("shared_data") / "crops").glob("[ads]*/**/*.jpg"))
        return [texture.thumbnail(Image.open(path)) for path in paths[::40]]
    noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    checks = (np.indices((64, 64)).sum(axis=0) % 2 * 255).astype(np.uint8)
    photos = [texture.thumbnail(Image.open(item.path)) for item in season[:16:4]]
    return [noise, checks, np.full((64, 64), 90, np.uint8), *photos]


def test_equalisation_equals_scikit_images(greys):
    for grey in greys:
        np.testing.assert_array_equal(texture.equalise(grey), np.rint(255 * equalize_hist(grey)))


@pytest.mark.parametrize("levels", [2, 8, 100])
@pytest.mark.parametrize("angle_deg", [0, 45, 90, 135])
def test_glcm_features_equal_scikit_images(greys, levels, angle_deg):
    for grey in map(texture.equalise, greys):
        level = (grey / 256 * levels).astype(np.uint8)
        matrix = graycomatrix(level, [1], [np.radians(angle_deg)], levels, normed=True)
        expected = [graycoprops(matrix, name)[0, 0] for name in texture.GLCM_FEATURES]
        np.testing.assert_allclose(texture.glcm(grey, levels, angle_deg), expected, 0, 1e-6)


def test_laws_features_equal_a_plain_scipy_versions(greys):
    def energy_map(grey, a, b):
        response = ndimage.convolve(grey.astype(float), np.outer(VECTORS[a], VECTORS[b]))
        return ndimage.uniform_filter(np.abs(response), 15)

    assert len(texture.LAWS_FEATURES) == 9
    for grey in map(texture.equalise, greys):
        expected = [
            np.mean(
                (energy_map(grey, name[:2], name[2:]) + energy_map(grey, name[2:], name[:2])) / 2
            )
            for name in texture.LAWS_FEATURES
        ]
        np.testing.assert_allclose(texture.laws(grey), expected, 0, 1e-6)


def test_shrinking_averages_fine_detail_away():
    stripes = np.tile(np.array([0, 255], np.uint8), (450, 225))
    assert texture.thumbnail(Image.fromarray(stripes)).std() < 5
