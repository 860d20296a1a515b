"""Installing the hub's bundle at a door. That loads the networks, so the service uses a child."""

from facegate.errors import BundleError, FacegateError
from facegate.fleet.door.apply import HUB
from facegate.matching.bundle import Bundle
from facegate.records import Roster
from facegate.records.faces import bundle_change
from facegate.records.jobs import Jobs


def install(roster: Roster, data: bytes) -> None:
    """Install it, unless it has another signer or would cost local people their templates."""
    bundle_change.install(roster, Bundle.parse(data), actor=HUB, from_hub=True)


def install_in_child(roster: Roster, data: bytes) -> None:
    try:
        Jobs(roster.state).run(install, data)
    except FacegateError as error:
        raise BundleError(error.cause, error.remedy) from None
