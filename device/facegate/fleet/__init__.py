"""One roster for many doors. `protocol.messages` explains what `hub` and `door` exchange.

Those two do no I/O beyond their state folder. `transport` carries the messages, by MQTT or USB.
"""

from facegate.errors import FacegateError


class FleetError(FacegateError):
    """Doors cannot be paired, reached or brought up to date as asked."""
