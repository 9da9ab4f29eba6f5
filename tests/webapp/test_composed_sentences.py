"""Sentences that a study puts together from several phrases come out wholly in Turkish."""

import numpy as np
from django.utils import translation

from ml.maps.example import CRS, generated_paper
from ml.maps.fitting import assess
from ml.maps.fitting.report import report
from ml.restoration import filters
from ml.restoration.restoring import Row, _summary
from ml.restoration.steps import recounted
from webapp.language.speech import said


def test_a_fit_with_a_blunder_and_a_tolerance():
    points = generated_paper().crosses()
    points.target[33, 0] += 1500
    result = report(assess(points, "affine", CRS), np.array([], int), 0.25)
    with translation.override("tr"):
        summary, warning = said(result.summary), said(result.notes[0])
    assert "70 noktadan afin dönüşüm ile. Bu, 0,25 m hata sınırını aşıyor. Önce 34" in summary
    assert warning.startswith("Olası kaba hata") and "34 noktası 1.500 m sapıyor." in warning


def test_a_picture_with_two_kinds_of_damage():
    found = "It has white noise of σ 3.5. It also has hand shake 9 px wide."
    done = recounted([filters.median_step(3), filters.non_local_means_step(3.5 / 255)])
    with translation.override("tr"):
        assert said(_summary([Row("Işık 1.5.jpg", "", "", found, done)])) == (
            "Işık 1.5.jpg: Görüntüde σ 3,5 beyaz gürültü var. Ayrıca 9 px genişliğinde el "
            "titremesi var. Mercek 3 × 3 px ortanca süzgeci uyguladı, ardından yerel olmayan "
            "ortalamalar uyguladı (σ 3,5)."
        )
