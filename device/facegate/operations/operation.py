"""What makes a function an operation: a stable name, an actor and one transaction.

    @operation("cards.add")
    def add(roster: Roster, person_id: str, card: str, *, actor: str) -> Person: ...

An operation takes the change to make, not the outcome, and reads the record inside its
transaction. It writes its audit entry there too, and returns a typed result. `actor` says who
asks, as `cli:USER`, `console:USER`, `api:TOKEN` or `kiosk:APPLICATION`. Its name needs a line in
`roles.GRANTS`, which is enforced here, in whichever process runs it.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec, TypeVar, cast

from facegate.operations import roles

if TYPE_CHECKING:
    from facegate.records import Roster

P = ParamSpec("P")
T = TypeVar("T")

OPERATIONS: dict[str, Callable[..., object]] = {}  # By name, from the modules imported so far.

_granted = ContextVar("granted", default="")  # The actor of the operation under way, if allowed.
_lent: ContextVar["Roster | None"] = ContextVar("lent", default=None)


def operation(
    name: str, *, locked: bool = True, takes_away: bool = False
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Declare an operation. Every call of one passes through `run` below.

    One that is not `locked` opens its own transaction, so that slow work holds up no other writer.
    It may take the folder's path, as `state`, in place of a roster. One that `takes_away` access
    goes ahead of long jobs, and works on a full disk.
    """

    def declare(function: Callable[P, T]) -> Callable[P, T]:
        if name in OPERATIONS or "actor" not in function.__annotations__:
            raise TypeError(f"the operation {name} needs a name of its own, and an `actor`")

        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> T:
            actor = str(kwargs.get("actor"))
            permit: AbstractContextManager[None] = nullcontext()
            if roles.holds_role(actor) and actor != _granted.get():
                given = inspect.signature(function).bind(*args, **kwargs).arguments
                permit = _authorised(name, actor, given)
            with permit:
                if not locked:
                    return function(*args, **kwargs)
                vault = cast("Roster", args[0]).vault
                with vault.urgently() if takes_away else nullcontext(), vault.transaction():
                    return function(*args, **kwargs)

        OPERATIONS[name] = run
        return run

    return declare


@contextmanager
def reading_roles_from(roster: "Roster") -> Iterator[None]:
    """Spare operations that take a `state` from opening it, which could hold up a lockdown."""
    before = _lent.set(roster)
    try:
        yield
    finally:
        _lent.reset(before)


@contextmanager
def _authorised(name: str, actor: str, given: roles.Arguments) -> Iterator[None]:
    """Judge the actor now, and again as each transaction opens, so a demotion stops a slow job."""
    from facegate.records import Roster

    at_hand = given.get("roster", _lent.get())
    opening = (
        Roster.open(given["state"], read_only=True) if at_hand is None else nullcontext(at_hand)
    )
    with opening as roster:

        def check() -> None:
            roles.authorise(roster, actor, name, given)

        check()
        before = _granted.set(actor)
        try:
            with roster.vault.guarded(check):
                yield
        finally:
            _granted.reset(before)
