"""Acar and Özerdem's experiment, and their published figures."""

from ml.core.reproduction import UNPUBLISHED, Reproduction, Row

_CLASSIFIERS = {
    "MLP": {"classifier": "mlp"},
    "k-NN": {"classifier": "knn"},
    "Gaussian SVM": {"classifier": "svm", "kernel": "gaussian"},
    "polynomial SVM": {"classifier": "svm", "kernel": "poly"},
    "homogeneous polynomial SVM": {"classifier": "svm", "kernel": "polyhomog"},
    "heavy-tailed RBF SVM": {"classifier": "svm", "kernel": "htrbf"},
}
# In the order of the classifiers: Tables 2, 4 and 6 for GLCM, and 7 to 9 for Laws.
_PUBLISHED = {
    "GLCM": ("93.33%", "93.33%", "93.33%", "90%", "93.33%", "100%"),
    "Laws": ("100%",) * 6,
}
_CELLS = [
    (f"{features} features and {name}", published, {"features": features.lower(), **settings})
    for features, figures in _PUBLISHED.items()
    for (name, settings), published in zip(_CLASSIFIERS.items(), figures, strict=True)
]

PAPER = Reproduction(
    citation="E. Acar and M. S. Özerdem, Classification of Kızıltepe Agricultural Land Images "
    "Based on Development in Different Period of Crops.",
    caption="Accuracy on a random quarter of the photos (Tables 2, 4 and 6 to 9)",
    operation="crops.train",
    runs={
        **{name: {"method": "paper", "split": "random", **own} for name, _, own in _CELLS},
        "default, random split": {"method": "default", "split": "random"},
        "paper": {"method": "paper", "split": "honest"},
        "default": {"method": "default", "split": "honest"},
    },
    rows=[
        *(Row(name, published, name, "default, random split") for name, published, _ in _CELLS),
        Row("With whole groups or days held out", UNPUBLISHED, "paper", "default"),
    ],
    contest=("paper", "default"),
    asks=("label", "group", "backbones"),
    notes=(
        "The paper had 120 photos of four stages, and tested on 30. A random split flatters, since "
        "photos of one day fall on both sides of it. The last row does not.",
        "The paper's MLP and k-NN figures are the best of many settings on its test photos. Here "
        "the setting is chosen on the training photos.",
        "Our copy of the paper has lost every digit 2 and the SVM's percentages. Those for GLCM "
        "are worked out from its counts, read as 28, 27, 28 and 30 of 30.",
        "The default uses neither of the paper's features, so one run of it stands beside all.",
    ),
)
