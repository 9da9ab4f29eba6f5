"""What the embedded server does about a second one, and about a socket that is closing."""

import subprocess
import sys

from tests.servers import user_environment

ADMIT = """
import django, sys
django.setup()
from webapp import exclusion
exclusion.HANDOVER_S = 0
exclusion.admit_web_process()
print("admitted", flush=True)
sys.stdin.read()
"""
# In a process of its own, since importing Daphne installs its event loop.
SEND_WHILE_CLOSING = """
import asyncio, django
django.setup()
from daphne import server, ws_protocol
from webapp.server import PacedServer

socket = ws_protocol.WebSocketProtocol()
socket.state, socket.client_addr = socket.STATE_CLOSING, None
web = PacedServer(None, ["tcp:0"], listening=print)
web.connections = {socket: {}}
for handle_reply in (PacedServer.handle_reply, server.Server.handle_reply):
    try:
        asyncio.run(handle_reply(web, socket, {"type": "websocket.send", "text": "late"}))
        print("dropped")
    except Exception as error:
        print(type(error).__name__)
"""


def start(code, folder):
    env = user_environment(MERCEK_DATA=str(folder), DJANGO_SETTINGS_MODULE="webapp.settings")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", code], env=env, text=True, **pipes)


def test_a_second_server_on_one_folder_is_refused_until_the_first_is_killed(tmp_path):
    with start(ADMIT, tmp_path) as first:
        assert first.stdout.readline() == "admitted\n"
        assert "Another Mercek is already serving" in start(ADMIT, tmp_path).communicate()[1]
        first.kill()
    assert start(ADMIT, tmp_path).communicate()[0] == "admitted\n"


def test_a_message_for_a_closing_websocket_is_dropped_where_daphne_would_raise(tmp_path):
    said, faults = start(SEND_WHILE_CLOSING, tmp_path).communicate()
    assert said.split() == ["dropped", "Disconnected"], faults
