"""Carries out requests at this machine's door, whether they were made here or at its hub."""

import math
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from facegate.access import commands
from facegate.daemon.client import DoorClient, DoorUnavailable
from facegate.daemon.ipc.answers import Answer
from facegate.daemon.ipc.control_messages import Status
from facegate.daemon.ipc.framing import DoorStopped

if TYPE_CHECKING:
    from facegate.records import Roster


def obey(site: "Roster | Path", request: commands.Request, expires: float = math.inf) -> Answer:
    """Pass a request to the daemon. Given a state folder, it needs no vault while that runs."""
    daemon = DoorClient(site if isinstance(site, Path) else site.state)
    match request:
        case commands.ReadCard():
            return Answer(card=daemon.read_card(request.seconds))
        case commands.GetPicture():
            return Answer(picture=daemon.preview(request.side))
        case commands.LockDown() | commands.Lock() | commands.ClearLockout():
            try:
                return Answer(state=daemon.send(request, expires))
            except DoorUnavailable as error:
                _save_for_daemon(site, request)
                if not isinstance(error, DoorStopped):
                    cause = "the door is not answering. That is saved, for as soon as it recovers"
                    raise DoorUnavailable(cause, "check its status") from None
            # With no daemon nothing renews the relay's pulse, so the door is locked.
            orders = (request.order.id,) if isinstance(request, commands.LockDown) else ()
            return Answer(state=Status(lockdowns=orders), unavailable=True)
        case _ if isinstance(request, commands.Command):
            return Answer(state=daemon.send(request, expires))
    return Answer(state=daemon.status())


def _save_for_daemon(site: "Roster | Path", command: commands.Command) -> None:
    from facegate.records import Roster
    from facegate.records.door.door_store import DoorStore

    with Roster.open(site) if isinstance(site, Path) else nullcontext(site) as roster:
        DoorStore(roster).apply(command)
