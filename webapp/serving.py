"""Starting everything on one machine: migrations, the worker and the web server."""

import atexit
import socket
import threading

import psutil
from django.conf import settings

from ml.core.errors import InputError
from webapp import proxy
from webapp.accounts.setup import setup_path
from webapp.backup.migrating import migrate
from webapp.backup.schema import refuse_newer_database
from webapp.exclusion import admit_web_process
from webapp.health import logs
from webapp.jobs import loading
from webapp.storage import room

EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(host: str, port: int, with_worker: bool = True) -> None:
    """Serve until interrupted. Port 0 takes any free one."""
    with loading.for_good():
        from daphne.endpoints import build_endpoint_description_strings

        from webapp.asgi import application
        from webapp.rigs import service as rigs
        from webapp.server import PacedServer
        from webapp.sharing import disk
        from webapp.worker import Worker

    proxy.refuse_tls_without_proxy()
    refuse_newer_database()
    room.make_way()
    admit_web_process()
    migrate()
    if not with_worker:
        disk.start_tidying()
    settings.ALLOWED_HOSTS += _names_for(host)
    path = setup_path()
    start_rigs = rigs.prepare()

    def listening(port: int) -> None:
        url = f"http://{'127.0.0.1' if host in EVERY_ADDRESS else _in_url(host)}:{port}"
        start_rigs(url)
        logs.greet(_greeting(url, path))

    server = PacedServer(
        application,
        build_endpoint_description_strings(host=host, port=port),
        listening=listening,
        # Django's autoreloader serves from a second thread, which cannot take signals.
        signal_handlers=threading.current_thread() is threading.main_thread(),
        server_name="mercek",
        # A handshake waits for the login's check, which on a crowded server outlasts Daphne's 5 s.
        websocket_handshake_timeout=60,
        websocket_connect_timeout=60,
    )
    if with_worker:
        worker = Worker()
        worker.start()
        atexit.register(worker.stop)
    server.run()
    if server.failure:
        cause = getattr(server.failure, "socketError", server.failure)
        raise InputError(f"Cannot listen on {host} port {port}: {cause}. Choose another.")


def _greeting(url: str, setup: str | None) -> str:
    behind = f"behind {settings.PUBLIC_URL}/ " if settings.PUBLIC_URL else ""
    text = f"Mercek is at {url}/ {behind}with its data in {settings.DATA}."
    if settings.LOG_STYLE == "json":  # such logs are collected, and read by many
        return f"{text} `mercek setup-link` gives the administrator's link." if setup else text
    link = f"{settings.PUBLIC_URL or url}{setup}"
    invitation = f"\nCreate the administrator with this one-time link:\n  {link}" if setup else ""
    return f"{text} Ctrl-C stops it.{invitation}"


def _names_for(host: str) -> list[str]:
    """What a browser may call this server when it listens on `host`."""
    if host not in EVERY_ADDRESS:
        return [_in_url(host)]
    addresses = (address for card in psutil.net_if_addrs().values() for address in card)
    numbers = [
        _in_url(a.address) for a in addresses if a.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [socket.gethostname(), f"{socket.gethostname()}.local", *numbers]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
