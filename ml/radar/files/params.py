"""The parameters that every operation on radar files has."""

from typing import Any

from ml.core.operation import param


def channel_param() -> Any:
    return param(
        0, ge=0, advanced=True, help="The antenna of a DZT or the receiver of a model, from 0."
    )


def step_param(advanced: bool = True) -> Any:
    return param(
        None,
        title="Trace spacing",
        unit="m",
        ge=1e-6,
        le=1e4,
        advanced=advanced,
        help="The distance between traces, where the file does not give it or is wrong.",
    )
