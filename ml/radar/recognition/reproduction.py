"""Aydın's experiments on wires and on soil, and their published figures."""

from ml.core.reproduction import Reproduction, Row

_CITATION = (
    "E. Aydın, Transfer and Multi Task Learning Methods for Wire Detection from Ground "
    "Penetrating Radar Data. MSc thesis, Hacettepe University, 2018."
)
_MEAN = ("accuracy_mean", "accuracy")
_ASKS = ("label", "group", "repeats")
_NOTES = (
    "The thesis's CNN and transfer figures are means of 25 trainings. Set repeats to 25 for the "
    "same, which takes about 25 times as long.",
    "Our copy of the thesis has lost most of its standard deviations, its layers' widths and its "
    "datasets' sizes. ResNet-18 stands in for its VGG-F.",
)

WIRES = Reproduction(
    citation=_CITATION,
    caption="Accuracy of finding the target (Table 8)",
    operation="wires.train",
    runs={method: {"method": method} for method in ("paper", "transfer", "multitask", "default")},
    rows=[
        Row("CNN", "74.08%", "paper", "default", _MEAN),
        Row("Transfer learning", "77.44%", "transfer", "default", _MEAN),
        Row("CNN, published on Yılmaz's dataset", "91.50%", "paper", "default", _MEAN),
        Row("Transfer, published on Yılmaz's dataset", "91.70%", "transfer", "default", _MEAN),
        Row("Multi-task learning", "79.17%, 80.00%, 76.67%", "multitask", "default", _MEAN),
        Row("Its cross-stitch α", "0.7682, 1, 0.8705", "multitask", "", ("alpha",)),
    ],
    contest=("paper", "default"),
    asks=(*_ASKS, "other_label"),
    notes=(
        *_NOTES,
        "Its multi-task figures are three single runs, which started from networks of 77.50%, "
        "80.00% and 75.00%. That method needs a second column, such as soil.",
    ),
)

SOIL = Reproduction(
    citation=_CITATION,
    caption="Accuracy of telling dry, damp and wet soil apart (Table 8)",
    operation="soil.train",
    runs={method: {"method": method} for method in ("paper", "transfer", "default")},
    rows=[
        Row("CNN", "58.60%", "paper", "default", _MEAN),
        Row("Transfer learning", "76.92%", "transfer", "default", _MEAN),
    ],
    contest=("paper", "default"),
    asks=_ASKS,
    notes=(*_NOTES, "Its table has no multi-task figure for soil."),
)
