"""What comes back from a door, whether it is this machine's own or a paired one."""

from collections.abc import Sequence

from msgspec import Struct

from facegate.access.commands import OWN_DOOR, Lock, LockDown, Request
from facegate.access.messages import Message
from facegate.daemon.ipc.control_messages import Check, Status
from facegate.daemon.ipc.framing import DoorError, DoorUnavailable
from facegate.errors import FacegateError
from facegate.text import count, printable


class Answer(Message, frozen=True):
    """A door's answer: its state once it has obeyed, what it was asked for, or else its refusal.

    `refusal` is a cause and a remedy. `unavailable` means that its daemon or camera is not running.
    """

    request: bytes = b""
    state: Status | None = None
    refusal: tuple[str, str] | None = None
    unavailable: bool = False
    card: str = ""
    picture: bytes = b""
    checks: tuple[Check, ...] = ()

    @classmethod
    def of(cls, error: FacegateError) -> "Answer":
        unavailable = isinstance(error, DoorUnavailable)
        return cls(refusal=(error.cause, error.remedy), unavailable=unavailable)


class Confirmation(Struct, frozen=True):
    """Whether one door has confirmed a command: with its `state` if so, and else with why not.

    `answered` is false if its daemon is not running. A command that locks is confirmed even so.
    """

    id: str
    name: str
    confirmed: bool
    state: Status | None = None
    cause: str = ""
    remedy: str = ""
    answered: bool = True

    @classmethod
    def of(cls, door_id: str, name: str, asked: Request, answer: Answer) -> "Confirmation":
        state, refusal = answer.state, answer.refusal
        if state and isinstance(asked, Lock | LockDown) and (gap := _not_secured(state, asked)):
            refusal = gap, "check it by hand"
        if state and not refusal:
            return cls(door_id, name, True, state, answered=not answer.unavailable)
        cause, remedy = map(printable, refusal or ("its answer was empty", "upgrade it"))
        return cls(door_id, name, False, None, cause, remedy, not answer.unavailable)

    @property
    def problem(self) -> str:
        return str(FacegateError(self.cause, self.remedy))

    def require(self) -> Status:
        """For a command to a single door: raise unless it has confirmed."""
        if self.state is None:
            who = "" if self.id == OWN_DOOR else f"{self.name} has not confirmed: "
            raise (DoorError if self.answered else DoorUnavailable)(who + self.cause, self.remedy)
        return self.state


def require_all(results: Sequence[Confirmation], otherwise: str) -> None:
    """Raise unless every door has confirmed, so that nobody takes some doors for all."""
    if missing := [each for each in results if not each.confirmed]:
        causes = "; ".join(f"{each.name}: {each.cause}" for each in missing)
        remedies = "; ".join(dict.fromkeys(each.remedy for each in missing if each.remedy))
        confirmed = f"{len(results) - len(missing)} of {count(len(results), 'door')} confirmed"
        raise DoorUnavailable(f"{confirmed} ({causes}), so {otherwise}", remedies)


def _not_secured(state: Status, asked: Lock | LockDown) -> str | None:
    if state.shadow:
        return "it is in shadow mode, so it controls no lock"
    if isinstance(asked, Lock) and not state.has_relay:
        return "it drives no lock"
    if isinstance(asked, LockDown) and not state.lockdown:
        return "the lockdown has been lifted at the door"
    if state.unlocked:
        return "it has obeyed, but its fire input or exit button has it unlocked"
    return None
