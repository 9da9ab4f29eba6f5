"""Each operation's small job, and what a job ten times that size may take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.speed import inputs


@dataclass(frozen=True)
class Case:
    count: int
    unit: str
    make: Callable[[Path, int], None] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    counted_by: str = ""  # the parameter that is given the count
    trained_by: str = ""  # the operation whose small job makes its model
    holds_mb: float = 0  # for each unit, what the job has to keep in memory at once
    tile_mb: float = 0  # for each thread, once the input is large enough to give it work
    power: int = 1  # of the size, with which its time has to grow
    slow: bool = False  # it trains a network for seconds, however small the input


_STAGES = {"label": "stage", "group": "plot", "backbones": "none"}
_QUICK = {"simulated": 0, "folds": 2}
_STEPS = {"steps": "dewow,bandpass,background,gain(kind=agc)"}
_TRACE_MB = 425 * 4e-6  # of `inputs.line`, in float32
_PICTURE_MB = 3 * 4e-3  # a thousand pixels in float32

CASES = {
    "crops.train": Case(24, "photos", inputs.season, _STAGES),
    "crops.predict": Case(24, "photos", inputs.season, trained_by="crops.train"),
    "crops.season": Case(24, "photos", inputs.season),
    "radar.simulate": Case(10, "traces", inputs.scene, counted_by="traces"),
    "radar.generate": Case(3, "scans", counted_by="count"),
    "radar.process": Case(2000, "traces", inputs.line, _STEPS, holds_mb=3 * _TRACE_MB),
    "radar.hyperbola": Case(2000, "traces", inputs.line, holds_mb=3 * _TRACE_MB),
    "wires.train": Case(12, "scans", inputs.scans, _QUICK, holds_mb=0.25, slow=True),
    "wires.predict": Case(12, "scans", inputs.scans, trained_by="wires.train"),
    "wires.survey": Case(100, "traces", inputs.line, {"simulated": 20}, slow=True),
    "soil.train": Case(12, "scans", inputs.scans, _QUICK, holds_mb=0.25, slow=True),
    "soil.predict": Case(12, "scans", inputs.scans, trained_by="soil.train"),
    "tracker.analyze": Case(30, "frames", inputs.video, {"detector": "motion"}),
    "tracker.trial": Case(1, "s", counted_by="duration_s"),
    "maps.fit": Case(20, "points", inputs.points, power=2),  # splines fill n × n matrices
    # The decoder's 4 bytes a pixel, the picture's 3 and its ink's 1.
    "maps.detect": Case(1, "megapixels", inputs.sheet, holds_mb=8),
    "maps.warp": Case(1, "megapixels", inputs.sheet, holds_mb=6),
    "maps.export": Case(200, "parcels", inputs.parcels),
    # One whole tile. Below that, the network's working memory grows with the picture.
    "restoration.restore": Case(400, "kilopixels", inputs.noisy, holds_mb=_PICTURE_MB, tile_mb=150),
    "restoration.diagnose": Case(400, "kilopixels", inputs.noisy, holds_mb=_PICTURE_MB),
    "restoration.degrade": Case(100, "kilopixels", inputs.noisy, holds_mb=3 * _PICTURE_MB),
    "restoration.measure": Case(100, "kilopixels", inputs.pair, holds_mb=3 * _PICTURE_MB),
    "restoration.train": Case(10, "pictures", inputs.pictures, {"repeats": 1}),
    "restoration.identify": Case(10, "pictures", inputs.copies, trained_by="restoration.train"),
    "restoration.tune": Case(2, "pictures", inputs.pictures, {"steps": 2}, holds_mb=0.05),
}
