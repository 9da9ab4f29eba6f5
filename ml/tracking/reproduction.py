"""Başarır's experiment, in simulation, and his published figures."""

from ml.core.reproduction import UNPUBLISHED, Reproduction, Row

_SECONDS_BY_KMH = {3: "1.87", 4: "1.58", 5: "1.41", 6: "1.35", 7: "1.80", 8: "4.01"}
_CONTROLLERS = {"paper": "paper", "default": "continuous"}


def _row(title: str, published: str, kmh: int, metric: str) -> Row:
    return Row(title, published, f"paper, {kmh} km/h", f"default, {kmh} km/h", (metric,))


PAPER = Reproduction(
    citation="B. Başarır, Derin Öğrenme Tabanlı Nesne Takibi (object tracking by deep learning). "
    "MSc thesis, Bursa Uludağ University, 2019.",
    caption="Time needed for a lock, by the subject's speed (Table 4.4)",
    operation="tracker.trial",
    runs={
        f"{name}, {kmh} km/h": {"controller": controller, "speed_kmh": kmh}
        for kmh in _SECONDS_BY_KMH
        for name, controller in _CONTROLLERS.items()
    },
    rows=[
        *(_row(f"{v} km/h", f"{s} s", v, "time_per_lock_s") for v, s in _SECONDS_BY_KMH.items()),
        _row("Time on target at 4 km/h", UNPUBLISHED, 4, "on_target_share"),
        _row("Time on target at 8 km/h", UNPUBLISHED, 8, "on_target_share"),
    ],
    asks=("distance_m", "duration_s", "seed"),
    notes=(
        "The thesis followed a person with a real rig. These runs are simulated.",
        "The thesis states no gain or tolerance. Ours were fitted to this very table, so agreement "
        "with it is a fit and not a check.",
        "The times here leave out the time for which a lock was held, since the default may hold "
        "one for a whole trial.",
    ),
)
