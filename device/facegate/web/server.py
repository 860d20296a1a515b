"""Serving the application with cheroot: plain HTTP on loopback, and only TLS anywhere else."""

import select
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from cheroot import server, wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask import Flask, request

from facegate.web.errors import WebError

_THREADS = 16
_HEADER_BYTES = 32 * 1024
_DISCARD_BYTES = 64 * 2**20
_SOCKET = "facegate.socket"


class Certificate(NamedTuple):
    """The PEM files of a certificate and its key, which may be the same file."""

    chain: Path
    key: Path


@contextmanager
def on_loopback(app: Flask, port: int) -> Iterator[str]:
    """Serve until the block ends. Gives the URL. Port 0 picks a free one."""
    with _serving(_server(app, "127.0.0.1", port)) as bound:
        yield f"http://127.0.0.1:{bound}"


@contextmanager
def on_network(app: Flask, host: str, port: int, certificate: Certificate) -> Iterator[int]:
    """Serve over TLS until the block ends. Gives the port."""
    listener = _server(app, host, port)
    try:
        listener.ssl_adapter = _LateHandshake(str(certificate.chain), str(certificate.key))
    except OSError as error:
        raise WebError(
            f"cannot use {certificate.chain} and {certificate.key} ({error.strerror})",
            "give a PEM certificate and its unencrypted key",
        ) from None
    listener.ConnectionClass = _TlsConnection
    with _serving(listener) as bound:
        yield bound


def caller_has_gone() -> bool:
    """Whether the client has closed the connection of this request, whose body has been read."""
    watch = select.poll()
    if connection := request.environ.get(_SOCKET):
        watch.register(connection, getattr(select, "POLLRDHUP", select.POLLIN))  # macOS lacks it.
    return bool(watch.poll(0))


def _server(app: Flask, host: str, port: int) -> wsgi.Server:
    listener = wsgi.Server(
        (host, port), app, _THREADS, "facegate", request_queue_size=64, shutdown_timeout=1
    )
    listener.gateway = _Gateway
    listener.max_request_header_size = _HEADER_BYTES
    return listener


@contextmanager
def _serving(listener: wsgi.Server) -> Iterator[int]:
    host, port = listener.bind_addr
    try:
        listener.prepare()
    except OSError:
        raise WebError(
            f"cannot listen on {host}, port {port}",
            "it is in use, perhaps by another console, or it is not this machine's. Choose another",
        ) from None
    thread = threading.Thread(target=listener.serve)
    thread.start()
    try:
        yield listener.bind_addr[1]
    finally:
        listener.stop()
        thread.join()


class _Gateway(wsgi.Gateway_10):
    """cheroot's gateway, but never reading a refused request's body into memory."""

    def get_environ(self) -> Any:
        """The request's environment, with %2F decoded, since an external ID may have a slash."""
        environ: Any = super().get_environ()  # type: ignore[no-untyped-call]
        if "%2F" in environ["PATH_INFO"]:
            environ["PATH_INFO"] = unquote(urlsplit(environ["REQUEST_URI"]).path, "latin-1")
        return environ | {_SOCKET: self.req.conn.socket}

    def start_response(self, status: str, headers: Any, exc_info: Any = None) -> Any:
        body = self.req.rfile
        # Reading it off lets a browser finish sending, and so show the refusal.
        while 0 < getattr(body, "remaining", 0) <= _DISCARD_BYTES and body.read(2**16):
            pass
        if self.req.chunked_read or body.remaining:
            self.req.close_connection = True
        return super().start_response(status, headers, exc_info)


class _LateHandshake(BuiltinSSLAdapter):
    """A TLS adapter that leaves the handshake to a worker, so a silent client stalls nobody."""

    def wrap(self, sock: Any) -> tuple[ssl.SSLSocket, dict[str, str]]:
        secured = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return secured, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _TlsConnection(server.HTTPConnection):
    """A connection that shakes hands on its worker's thread."""

    def communicate(self) -> bool:
        try:
            self.socket.do_handshake()  # Returns at once if it has been done.
        except OSError:  # Usually a browser that does not trust the certificate yet.
            return False
        return bool(super().communicate())  # type: ignore[no-untyped-call]
