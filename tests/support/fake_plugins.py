"""A third party's plugin, as small as the protocol allows, that a test can make misbehave."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.engines import free_port


def one_tag(_request):
    return 200, {"eps": [{"label": "kind", "value": "Zebrafish"}]}


class FakePlugin:
    """`answer` takes a request's JSON and returns a status and a body. `requests` lists what was asked."""

    def __init__(self, answer=one_tag, health=None):
        self.answer = answer
        self.health = health or {}
        self.requests = []
        self.paths = []
        self.headers = []
        self.port = free_port()
        self._server = None

    def entry(self, **fields):
        """For plugins.yaml."""
        base = f"http://127.0.0.1:{self.port}"
        return {"type": "extract", "url": f"{base}/invoke", "health_url": f"{base}/health", **fields}

    def calls_about(self, word):
        return sum(word in json.dumps(request) for request in self.requests)

    def __enter__(self):
        plugin = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.reply(200, plugin.health)

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                plugin.requests.append(request)
                plugin.paths.append(self.path)
                plugin.headers.append(self.headers)
                self.reply(*plugin.answer(request))

            def reply(self, status, body):
                data = json.dumps(body).encode()
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Length", str(len(data)))
                    self.end_headers()
                    self.wfile.write(data)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
