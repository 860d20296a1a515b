"""Webhooks, signed as the Standard Webhooks specification says."""

import base64
import hashlib
import hmac
import http.client
import secrets
import ssl
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from urllib.parse import urlsplit

import msgspec

from facegate.alerts import AlertError
from facegate.alerts.destinations import Destination
from facegate.alerts.messages import Alert

_PREFIX = "whsec_"
_TIMEOUT = 10.0
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def check(url: str, *, names: bool) -> None:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            if parts.username is not None or not url.isascii() or " " in url:
                raise AlertError(
                    "a webhook's URL cannot hold a password, spaces or accents",
                    "percent-encode it, and let the signature vouch for the sender",
                )
            if names and parts.scheme == "http" and parts.hostname not in _LOOPBACK:
                raise AlertError("names would cross the network unencrypted", "use https")
            return
    raise AlertError("that is not a webhook's URL", "give one like https://example.org/hook")


def send(destination: Destination, alerts: Sequence[Alert]) -> None:
    """POST them. A redirect is a failure: alerts go only where an administrator said."""
    body = msgspec.json.encode({"type": "alerts", "data": alerts})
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
    connect = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    target = (url.path or "/") + (f"?{url.query}" if url.query else "")
    try:
        with closing(connect(url.netloc, timeout=_TIMEOUT)) as connection:
            connection.request("POST", target, body, headers)
            status = connection.getresponse().status
    except ssl.SSLError:
        raise AlertError("the webhook's TLS failed", "check its certificate") from None
    except (OSError, ValueError, http.client.HTTPException):  # Their text may hold the URL.
        raise AlertError("the webhook does not answer", "check its URL and the network") from None
    if not 200 <= status < 300:
        raise AlertError(f"the webhook answered {status}", "check its URL, and its own log")
