"""The operation that turns a recorded session into a result. Only a rig can submit it."""

from collections.abc import Sequence

from hardware.follow.settings import FollowSettings
from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Operation, param
from ml.core.result import Result


class SessionParams(FollowSettings):
    detector: str = param("", help="The detector that was in use.")


def _report(inputs: Sequence[Item], params: SessionParams, context: Context) -> Result:
    from hardware.rig.report import report

    return report(inputs[0], params, context)


SESSION = Operation(
    "tracker.session",
    "A rig's session",
    "What a rig did from when its motion was switched on until it went off.",
    (),
    SessionParams,
    _report,
)
