"""The processing steps and their settings. The web process loads this."""

from typing import ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import model_validator

from ml.core import limits
from ml.core.operation import Params, param


class Kind(NamedTuple):
    """A way of doing a step, and the settings that only some of the ways use."""

    title: str
    uses: tuple[str, ...] = ()


class AnyStep(Params):
    help: ClassVar[str]
    kinds: ClassVar[dict[str, Kind]] = {}
    enabled: bool = param(True, help="A step that is switched off is kept, but not applied.")

    def _rising(self, low: str, high: str) -> Self:
        values = getattr(self, low), getattr(self, high)
        if None not in values and values[0] >= values[1]:
            raise ValueError(f"{low} must be below {high}")
        return self


class TimeZero(AnyStep, title="Time zero"):
    help = "Count time from when the pulse left the antenna, and drop what came before."
    step: Literal["time_zero"] = "time_zero"
    at_ns: float | None = param(
        None, title="At", unit="ns", help="When the pulse left. Automatic: from the direct wave."
    )


class Dewow(AnyStep, title="Dewow"):
    help = "Remove each trace's offset and slow drift by subtracting its running mean."
    step: Literal["dewow"] = "dewow"
    window_ns: float | None = param(
        None,
        title="Window",
        unit="ns",
        ge=0.001,
        le=1e6,
        help="The length of the mean. Automatic: two periods of the pulse.",
    )


class Bandpass(AnyStep, title="Band-pass filter"):
    help = "Keep a band of frequencies, without moving any arrival."
    step: Literal["bandpass"] = "bandpass"
    low_mhz: float | None = param(
        None,
        title="Low",
        unit="MHz",
        ge=0,
        le=1e6,
        help="The lower corner; 0 for none. Automatic: a quarter of the pulse's frequency.",
    )
    high_mhz: float | None = param(
        None,
        title="High",
        unit="MHz",
        ge=0.001,
        le=1e6,
        help="The upper corner. Automatic: 2.5 times the pulse's frequency.",
    )
    order: int = param(
        4, title="Order", ge=1, le=10, advanced=True, help="A higher order cuts more sharply."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        return self._rising("low_mhz", "high_mhz")


class Gain(AnyStep, title="Gain"):
    help = "Strengthen late arrivals, which spreading and the soil have weakened."
    kinds = {
        "power": Kind("Power of time", ("power",)),
        "sec": Kind("SEC", ("power", "db_per_ns")),
        "agc": Kind("AGC", ("window_ns",)),
    }
    step: Literal["gain"] = "gain"
    kind: Literal["power", "sec", "agc"] = param(
        "power",
        title="Kind",
        help="A power of time; SEC, which adds an exponential; or AGC, which evens out.",
    )
    power: float = param(
        1.0, title="Power", ge=0, le=4, help="The power of time, for power and SEC."
    )
    db_per_ns: float | None = param(
        None,
        title="Attenuation",
        unit="dB/ns",
        ge=0,
        le=100,
        help="The loss that SEC makes up for. Automatic: from the scan's decay.",
    )
    window_ns: float | None = param(
        None,
        title="Window",
        unit="ns",
        ge=0.001,
        le=1e6,
        help="The span that AGC evens out. Automatic: five periods of the pulse.",
    )
    max_db: float = param(
        60.0, title="Most gain", unit="dB", ge=0, le=120, advanced=True, help="The gain's ceiling."
    )


class Background(AnyStep, title="Background removal"):
    help = "Remove what every trace shares: the direct wave, ringing and flat layers."
    kinds = {
        "mean": Kind("Mean trace", ("traces",)),
        "svd": Kind("SVD", ("components",)),
        "empty": Kind("Empty scan"),
    }
    step: Literal["background"] = "background"
    kind: Literal["mean", "svd", "empty"] = param(
        "mean",
        title="Kind",
        help="Subtract the mean trace, the strongest SVD components, or an empty scan.",
    )
    traces: int | None = param(
        None,
        title="Trace count",
        ge=3,
        le=limits.RADAR_TRACES,
        help="How many neighbouring traces the mean takes. Automatic: the whole line.",
    )
    components: int = param(
        1, title="Components", ge=1, le=50, help="How many components SVD removes."
    )


class Whiten(AnyStep, title="Whitening"):
    help = "Decorrelate the traces, so that weak patterns stand as high as strong ones."
    step: Literal["whiten"] = "whiten"
    beta: float = param(
        10.0,
        title="Beta",
        ge=1e-12,
        help="Patterns with less energy than this, in amplitude², stay weak.",
    )


class Migrate(AnyStep, title="Migration"):
    help = "Collapse each hyperbola to the point that made it."
    step: Literal["migrate"] = "migrate"
    velocity_m_per_ns: float | None = param(
        None,
        title="Velocity",
        unit="m/ns",
        ge=0.01,
        le=0.3,
        help="The wave's speed in the soil. Automatic: from the strongest hyperbola.",
    )


class Crop(AnyStep, title="Crop"):
    help = "Keep a stretch of the line and a span of time."
    step: Literal["crop"] = "crop"
    from_m: float | None = param(
        None, title="From", unit="m", help="The first position; in traces if there is no spacing."
    )
    to_m: float | None = param(None, title="To", unit="m", help="The last position.")
    from_ns: float | None = param(None, title="From time", unit="ns", help="The earliest time.")
    to_ns: float | None = param(None, title="To time", unit="ns", help="The latest time.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        return self._rising("from_m", "to_m")._rising("from_ns", "to_ns")


Step = TimeZero | Dewow | Bandpass | Gain | Background | Whiten | Migrate | Crop
STEPS: dict[str, type[Step]] = {model().step: model for model in get_args(Step)}
