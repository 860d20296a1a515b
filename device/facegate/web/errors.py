"""The error of the console and the kiosk."""

from facegate.errors import FacegateError


class WebError(FacegateError):
    """The console or the kiosk cannot do what was asked."""


class UnconfirmedError(WebError):
    """A form is valid, but looks like a mistake. It is taken if sent again as `confirmed`."""
