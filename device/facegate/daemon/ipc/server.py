"""Serving an owner-only socket, on threads that the door's loop never waits for."""

import os
import socket
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeAlias

from facegate.access.messages import Message
from facegate.daemon.ipc import framing
from facegate.daemon.ipc.control_messages import Done, Failure, Reply
from facegate.errors import FaceError, FacegateError

Replies: TypeAlias = Generator[Reply, None, None]

MAX_CLIENTS = 64
_MAX_REQUEST_BYTES = 4096
_CLIENT_TIMEOUT = 10.0  # A client that neither speaks nor listens for this long is dropped.


class Server:
    """Answers each request, one of the union `requests`, with what `handle` yields."""

    def __init__(
        self,
        path: Path,
        requests: Any,
        handle: Callable[[Any], Generator[Message, None, None]],
        max_request_bytes: int = _MAX_REQUEST_BYTES,
    ) -> None:
        self._max_request_bytes = max_request_bytes
        self._path = path
        self._requests = requests
        self._handle = handle
        self._places = threading.Semaphore(MAX_CLIENTS)
        self._clients: dict[threading.Thread, socket.socket] = {}
        self._closed = threading.Event()
        self._listener = socket.socket(socket.AF_UNIX)
        path.unlink(missing_ok=True)
        # The state folder shuts others out until the socket's own mode does.
        with framing.address(path) as address:
            self._listener.bind(address)
        path.chmod(0o600)
        if os.geteuid() == 0:
            folder = path.parent.stat()
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)
        self._listener.listen(MAX_CLIENTS)
        self._listener.settimeout(0.5)
        self._acceptor = threading.Thread(target=self._accept, name=path.name, daemon=True)
        self._acceptor.start()

    def close(self) -> None:
        self._closed.set()
        self._path.unlink(missing_ok=True)
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for thread, client in self._clients.copy().items():
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
            thread.join(2)

    def _accept(self) -> None:
        while not self._closed.is_set():
            if not self._places.acquire(timeout=0.5):
                continue  # Newcomers wait in the kernel's queue.
            try:
                client, _ = self._listener.accept()
            except OSError:
                self._places.release()
                self._closed.wait(0.01)
                continue
            thread = threading.Thread(target=self._serve, args=(client,), daemon=True)
            self._clients[thread] = client
            thread.start()

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError):
                client.settimeout(_CLIENT_TIMEOUT)
                framing.send(client, self._answer(client))
        finally:
            del self._clients[threading.current_thread()]
            self._places.release()

    def _answer(self, client: socket.socket) -> Done | Failure:
        try:
            request = framing.receive(client, self._requests, self._max_request_bytes)
            with closing(self._handle(request)) as replies:
                for reply in replies:
                    framing.send(client, reply)
        except FacegateError as error:
            refusal = error.reason if isinstance(error, FaceError) else None
            unavailable = isinstance(error, framing.DoorUnavailable)
            return Failure(error.cause, refusal, unavailable, error.remedy)
        return Done()
