"""A webhook's receiver on loopback, which checks signatures by its own code."""

import base64
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


class Receiver(ThreadingHTTPServer):
    """It gives the `answers` in turn, and then 204. While `open` is clear it stalls."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook?from=mercek"
        self.calls, self.answers, self.open = [], [], threading.Event()
        self.open.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.open.set()
        self.shutdown()
        self.server_close()

    def messages(self, secret):
        key = base64.b64decode(secret.removeprefix("whsec_"))
        for call in list(self.calls):
            head = f"{call.headers['webhook-id']}.{call.headers['webhook-timestamp']}."
            digest = hmac.new(key, head.encode() + call.body, hashlib.sha256).digest()
            assert call.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
            yield json.loads(call.body)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.server.open.wait()
        status, headers = self.server.answers.pop(0) if self.server.answers else (204, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *args):
        pass
