"""What pages say of the storage."""

from django.http import HttpRequest

from webapp.storage import room
from webapp.storage.faults import NoRoom


def disk_warning(request: HttpRequest) -> dict[str, str]:
    """For every page, since uploads that wait for room have no request to be told in."""
    return {"disk_warning": str(NoRoom())} if room.is_full() else {}
