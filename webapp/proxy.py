"""The server's public address, and what its reverse proxies say about a request."""

import logging
import re
from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from ml.core.errors import InputError

log = logging.getLogger(__name__)

Networks = Sequence[IPv4Network | IPv6Network]
_ORIGIN = re.compile(r"(https?)://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(?::(\d{1,5}))?/?")


def read_origin(text: str) -> str:
    """MERCEK_URL as a browser's Origin header has it, or nothing if it is not set."""
    if not text.strip():
        return ""
    found = _ORIGIN.fullmatch(text.strip().lower())
    if not found or not 0 < int(found[3] or 1) < 2**16:
        raise InputError(
            "MERCEK_URL is a scheme and a name, such as https://lab.example.org, and perhaps a "
            "port. It has no path and no password. Write a name with accents in its xn-- form."
        )
    scheme, host, port = found.groups()
    usual = 443 if scheme == "https" else 80
    return f"{scheme}://{host}" + (f":{int(port)}" if port and int(port) != usual else "")


def read_networks(words: Sequence[str]) -> Networks:
    try:
        return [ip_network(word.strip(), strict=False) for word in words]
    except ValueError as error:
        raise InputError(
            f"MERCEK_PROXIES lists addresses or networks, such as 127.0.0.1,10.0.0.0/24: {error}."
        ) from error


def refuse_tls_without_proxy() -> None:
    if settings.SECURE_SSL_REDIRECT and not settings.PROXIES:
        raise InputError(
            "MERCEK_URL begins with https, so a proxy such as nginx must stand in front. Give its "
            "address in MERCEK_PROXIES: 127.0.0.1 if it is on this machine."
        )


def public_origin(request: HttpRequest) -> str:
    """What a link that leaves the browser begins with."""
    return settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}"


def header_lines(scope: dict[str, Any], name: bytes) -> str:
    return b",".join(value for key, value in scope["headers"] if key == name).decode("latin-1")


def is_proxied(scope: dict[str, Any]) -> bool:
    return bool(settings.PROXIES) and _is_proxy(_address(scope["client"][0]))


def as_forwarded(scope: dict[str, Any]) -> dict[str, Any]:
    """The scope with the client's own address and scheme, if a listed proxy sent it."""
    hops = header_lines(scope, b"x-forwarded-for")
    if not is_proxied(scope):
        if hops and settings.PUBLIC_URL:
            _warn_of(scope["client"][0])
        return scope
    client = scope["client"]
    # Each proxy appends its peer. Whatever precedes the first stranger is that stranger's word.
    for hop in map(_address, reversed(hops.split(","))):
        if hop:
            client = [str(hop), 0]
        if not _is_proxy(hop):
            break
    is_secure = header_lines(scope, b"x-forwarded-proto").split(",")[-1].strip().lower() == "https"
    scheme = "http" if scope["type"] == "http" else "ws"
    return scope | {"client": client, "scheme": scheme + "s" * is_secure}


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip().partition("%")[0])
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    return address is not None and any(address in network for network in settings.PROXIES)


@lru_cache(256)
def _warn_of(peer: str) -> None:
    log.warning("Forwarded headers from %s are ignored, since MERCEK_PROXIES lacks it.", peer)
