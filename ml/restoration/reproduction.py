"""İpek's experiment, and its published figure."""

from ml.core.reproduction import Reproduction, Row

_LOST = "not in our copy"

PAPER = Reproduction(
    citation="İ. İpek, Bulanık Görüntülerin Yapay Sinir Ağları ile Onarılması (restoring blurred "
    "images with neural networks). MSc thesis, Yıldız Technical University, 2012.",
    caption="Damaged copies whose original is rightly named",
    operation="restoration.train",
    runs={"paper": {"method": "paper"}, "default": {"method": "match"}},
    rows=[
        Row("All 20 tests", "75% to 90%", "paper", "default"),
        Row("The 18 of known pictures", _LOST, "paper", "default", ("known_named",)),
        Row("The 2 of strangers", _LOST, "paper", "default", ("strangers_rejected",)),
    ],
    contest=("paper", "default"),
    asks=("repeats", "seed"),
    notes=(
        "Give 10 to 16 clean pictures. The damage is simulated, as in the thesis.",
        "Our copy of the thesis ends before its tables of results. The range is from its text, "
        "and is over the network's settings.",
        "The thesis's method is given each copy's original, and the default is not.",
    ),
)
