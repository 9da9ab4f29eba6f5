"""One signed POST, as the Standard Webhooks specification has it (standardwebhooks.com)."""

import contextlib
import hmac
import http.client
import re
import socket
import threading
import time
from base64 import b64decode, b64encode
from urllib.parse import SplitResult, urlsplit

from ml.core import limits
from ml.core.errors import InputError

_CONNECTIONS = {"http": http.client.HTTPConnection, "https": http.client.HTTPSConnection}


def address_of(url: str) -> SplitResult:
    try:
        address = urlsplit(url)
        is_whole = address.scheme in _CONNECTIONS and address.hostname and address.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not re.fullmatch("[!-~]+", url):
        raise InputError("Give an address such as https://example.org/hook, in ASCII.", "url")
    if "@" in address.netloc:
        raise InputError("Leave out the password. The signature shows who is calling.", "url")
    return address


def signature(secret: str, message_id: str, unix_s: int, body: bytes) -> str:
    key = b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{unix_s}.".encode() + body, "sha256")
    return f"v1,{b64encode(digest).decode()}"


def send(url: str, secret: str, message_id: str, body: bytes) -> tuple[int, int]:
    """The receiver's status, and the seconds that it asks to be left alone.

    `http.client` follows no redirect and uses no proxy. The answer's body is never read.
    """
    address, unix_s = address_of(url), int(time.time())
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Mercek",
        "webhook-id": message_id,
        "webhook-timestamp": str(unix_s),
        "webhook-signature": signature(secret, message_id, unix_s, body),
    }
    target = (address.path or "/") + (address.query and f"?{address.query}")
    link = _CONNECTIONS[address.scheme](address.netloc, timeout=limits.WEBHOOK_SECONDS)
    # That timeout is for each read, so a receiver that drips bytes would never meet it.
    deadline = threading.Timer(limits.WEBHOOK_SECONDS, _hang_up, [link])
    deadline.daemon = True
    deadline.start()
    try:
        link.request("POST", target, body, headers)
        with link.getresponse() as answer:
            pause = answer.getheader("Retry-After", "")
            return answer.status, int(pause) if re.fullmatch("[0-9]{1,9}", pause) else 0
    except (OSError, http.client.HTTPException) as error:
        if time.time() - unix_s >= limits.WEBHOOK_SECONDS:
            raise TimeoutError(f"it took over {limits.WEBHOOK_SECONDS:g} s") from error
        raise
    finally:
        deadline.cancel()
        link.close()


def _hang_up(link: http.client.HTTPConnection) -> None:
    with contextlib.suppress(OSError):
        if sock := link.sock:
            sock.shutdown(socket.SHUT_RDWR)
