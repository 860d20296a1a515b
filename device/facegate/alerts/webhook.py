"""Webhooks, signed as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import http.client
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from facegate.alerts import DEADLINE, AlertError
from facegate.alerts.destinations import Destination, Feed
from facegate.alerts.messages import Alert

_PREFIX = "whsec_"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def check(url: str, *, personal: bool) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.username is not None or not url.isascii() or " " in url:
                raise AlertError(
                    "a webhook's URL cannot hold a password, spaces or accents",
                    "percent-encode it, and let the signature vouch for the sender",
                )
            if personal and parts.scheme == "http" and parts.hostname not in _LOOPBACK:
                raise AlertError("names or events would cross the network unencrypted", "use https")
            return
    raise AlertError("that is not a webhook's URL", "give one like https://example.org/hook")


def certificates(text: str) -> str:
    """The certificates in a PEM file, without any key or comment that is beside them."""
    try:
        found = x509.load_pem_x509_certificates(text.encode())
    except ValueError:
        raise AlertError("that is not a certificate", "give one in PEM form") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in found)


def send(destination: Destination, feed: Feed, alerts: Sequence[Alert]) -> None:
    """POST them. A redirect is a failure: alerts go only where an administrator said."""
    body = msgspec.json.encode({"type": feed, "data": alerts})
    # The system's time, which is what the receiver will compare it with.
    message, now = f"msg_{hashlib.sha256(body).hexdigest()[:32]}", str(int(time.time()))
    key = base64.b64decode(destination.secret.removeprefix(_PREFIX))
    signature = hmac.digest(key, f"{message}.{now}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    url = urlsplit(destination.url)
    connection = http.client.HTTPConnection(url.netloc, timeout=DEADLINE)
    if url.scheme == "https":
        trust = _trust(destination.certificate)
        connection = http.client.HTTPSConnection(url.netloc, timeout=DEADLINE, context=trust)
    # A receiver that answers a byte at a time would otherwise keep this thread for days.
    timer = threading.Timer(DEADLINE + 1, _hang_up, [connection])
    timer.daemon = True
    timer.start()
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    try:
        with closing(connection):
            connection.request("POST", target, body, headers)
            status = connection.getresponse().status
    except ssl.SSLError:
        remedy = "if its certificate is a private one, add the webhook again with that"
        raise AlertError("the webhook's TLS failed", remedy) from None
    except (OSError, ValueError, http.client.HTTPException):  # Their text may hold the URL.
        raise AlertError("the webhook does not answer", "check its URL and the network") from None
    finally:
        timer.cancel()
    if not 200 <= status < 300:
        raise AlertError(f"the webhook answered {status}", "check its URL, and its own log")


@lru_cache  # Reading the system's authorities is slow.
def _trust(certificate: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=certificate or None)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The receiver's own certificate will do.
    return context


def _hang_up(connection: http.client.HTTPConnection) -> None:
    with suppress(OSError, AttributeError):  # It may have closed meanwhile.
        connection.sock.shutdown(socket.SHUT_RDWR)
