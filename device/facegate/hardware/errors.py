"""Errors of the door's hardware."""

from facegate.errors import FacegateError


class HardwareError(FacegateError):
    """A part is missing, busy, wrongly configured or not answering."""


class CameraError(HardwareError):
    """The camera cannot be opened, or has stopped sending frames."""
