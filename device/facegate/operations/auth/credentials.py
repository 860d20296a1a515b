"""What administrators and kiosk applications share: short names, and secrets kept as hashes."""

import hashlib
import re

from facegate.errors import FacegateError

_HANDLE = re.compile(r"\w[\w.@-]{0,63}")


class CredentialError(FacegateError):
    """An administrator, a password or a token cannot be set as asked."""


def fold_handle(text: str) -> str:
    return text.strip().lower()


def clean_handle(text: str, what: str) -> str:
    """A name that is safe in the audit log, a URL and an assertion."""
    if not _HANDLE.fullmatch(handle := fold_handle(text)):
        raise CredentialError(
            f"{what} is up to 64 letters and digits, with . _ - or @ but no spaces"
        )
    return handle


def digest(secret: str) -> str:
    """For random secrets only. A password needs a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
