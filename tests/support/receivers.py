"""A mail server and a webhook's receiver, on loopback."""

import email
import email.policy
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller

from facegate.certificates import own_certificate


@pytest.fixture
def hook():
    with receiver() as hook:
        yield hook


@pytest.fixture
def https(tmp_path):
    """A `hook` with a self-signed certificate, which is in the file `pem` beside its key."""
    with receiver(own_certificate(tmp_path, ["127.0.0.1"])) as hook:
        yield hook


@contextmanager
def receiver(pem=None):
    """`posts` is each (headers, body). It answers with `status`, once `open` is set.

    It answers 400 to a body that it `refuses`. To one that it `drips` for, it answers a byte at a
    time without end, and sets `hung_up` when the sender goes.
    """
    hook = SimpleNamespace(posts=[], taken=[], status=204, open=threading.Event(), pem=pem)
    hook.refuses = hook.drips = lambda body: False
    hook.hung_up = threading.Event()
    hook.open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            hook.posts.append((self.headers, body))
            hook.open.wait(30)
            if hook.drips(body):
                with suppress(OSError):
                    while self.wfile.write(b"H"):
                        time.sleep(0.1)
                hook.hung_up.set()
                return
            status = 400 if hook.refuses(body) else hook.status
            hook.taken += [body] * (status < 300)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if pem:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pem)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        hook.url = f"{'https' if pem else 'http'}://127.0.0.1:{server.server_port}/hook?key=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield hook
        hook.open.set()
        server.shutdown()


@pytest.fixture
def mail():
    with mail_server() as mail:
        yield mail


@contextmanager
def mail_server():
    """`inbox` is each message that it took. It answers with `reply`."""

    async def take(server, session, envelope):
        if mail.reply.startswith("250"):
            mail.inbox.append(
                email.message_from_bytes(envelope.content, policy=email.policy.default)
            )
        return mail.reply

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"mailto://127.0.0.1:{port}?from=door@example.org&to=hunter2@example.org"
    mail = SimpleNamespace(inbox=[], reply="250 OK", url=url, handle_DATA=take)
    server = Controller(mail, "127.0.0.1", port, server_hostname="localhost", ready_timeout=30)
    server.start()
    yield mail
    server.stop()
