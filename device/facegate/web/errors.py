"""The error of the console and the kiosk."""

from facegate.errors import FacegateError


class WebError(FacegateError):
    """The console or the kiosk cannot do what was asked."""
