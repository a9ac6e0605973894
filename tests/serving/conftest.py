import json
import socket
import threading
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
import uvicorn

from fairseq_curriculum.decoding.options import CallOptions
from fairseq_curriculum.serving.access import Access
from fairseq_curriculum.serving.app import create_app


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}/"

    def __call__(self, body=None, path="/paraphrase", **headers):
        """The status and the answer. A dict is sent as JSON."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        sent = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, sent, headers)
        with connection.getresponse() as response:
            return response.status, json.load(response)


@pytest.fixture
def client_at():
    return Client


@pytest.fixture
def serving():
    """A server in this process, on a free port of the loopback address."""

    @contextmanager
    def start(paraphraser, *, is_local=True, key=""):
        app = create_app(paraphraser, "my-model", CallOptions(), Access(is_local, key))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            try:
                yield Client(listener.getsockname()[1])
            finally:
                server.should_exit = True
                thread.join()

    return start
