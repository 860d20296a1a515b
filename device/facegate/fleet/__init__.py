"""Many doors, one roster. `messages` explains the protocol, which `hub` and `door` speak.

Those two touch nothing but their state folder: `agent` carries their messages over MQTT, and
`stick` in a file.
"""

from facegate.errors import FacegateError


class FleetError(FacegateError):
    """Doors cannot be paired, reached or brought up to date as asked."""
