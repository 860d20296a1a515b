"""A mail server and a webhook's receiver, on loopback."""

import email
import email.policy
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller


@pytest.fixture
def hook():
    """`posts` is each (headers, body). It answers with `status`, once `open` is set."""
    hook = SimpleNamespace(posts=[], status=204, open=threading.Event())
    hook.open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            hook.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            hook.open.wait(30)
            self.send_response(hook.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hook.url = f"http://127.0.0.1:{server.server_port}/hook?key=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield hook
        hook.open.set()
        server.shutdown()


@pytest.fixture
def mail():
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
