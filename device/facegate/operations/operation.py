"""An operation: one thing that a user can ask for, declared once for every interface.

    @operation("cards.add", MANAGER, says="Gave {person.name} card {card}.")
    def add_card(roster: Roster, person_id: str, card: Text, *, actor: str) -> Person:
        '''Give a person a card.'''

Its parameters are its request (see `formats.fields`), from which `cli.actions`, `web.pages` and
`web.rest.routing` derive options, form fields and a REST body. They supply these themselves:

- `roster`, or `state` for the folder's path.
- `actor`, who asks: `cli:USER`, `console:USER`, `api:TOKEN` or `kiosk:APPLICATION`.
- `person_id`, from a command's NAME or from the URL.
- `seen`, the version of what a form or an ETag showed (see `records.versions`).

An operation takes the change to make, not the outcome, and reads the record inside its
transaction, where it also writes its audit entry. Its role is enforced here, in whichever process
runs it, and covers the operations that it calls.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import update_wrapper
from pathlib import Path
from string import Formatter
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, cast

from facegate.operations import roles

if TYPE_CHECKING:
    from facegate.records import Roster

P = ParamSpec("P")
T = TypeVar("T")

OPERATIONS: dict[str, "Operation[..., Any]"] = {}  # By name, from the modules imported so far.

_granted = ContextVar("granted", default="")  # The actor of the operation under way, if allowed.
_lent: ContextVar["Roster | None"] = ContextVar("lent", default=None)


class Operation(Generic[P, T]):
    """A function that `operation` has declared. Calling it checks the role, then runs it."""

    __name__: str

    def __init__(
        self,
        function: Callable[P, T],
        name: str,
        grant: roles.Grant,
        says: str,
        locked: bool,
        takes_away: bool,
    ) -> None:
        update_wrapper(self, function)
        self.name, self.grant, self.says = name, grant, says
        self._function, self._locked, self._takes_away = function, locked, takes_away

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        actor = str(kwargs.get("actor"))
        judged = roles.holds_role(actor) and actor != _granted.get()
        with self._authorised(actor, self._given(args, kwargs)) if judged else nullcontext():
            if not self._locked:
                return self._function(*args, **kwargs)
            vault = cast("Roster", args[0] if args else kwargs["roster"]).vault
            with vault.urgently() if self._takes_away else nullcontext(), vault.transaction():
                return self._function(*args, **kwargs)

    def confirmed(self, *args: P.args, **kwargs: P.kwargs) -> tuple[T, str]:
        """Run it, and give its result with the sentence that confirms it."""
        given = self._given(args, kwargs)
        person = given["roster"].require(given["person_id"]) if "{person." in self.says else None
        result = self(*args, **kwargs)
        return result, _Sentence().format(self.says, **given, person=person, result=result)

    def authorise(self, roster: "Roster", actor: str, **given: object) -> None:
        """Raise ForbiddenError now if the actor would be refused with these arguments."""
        roles.authorise(roster, actor, self.grant, given)

    def __reduce__(self) -> str:
        """Pickle it by name, as a function is, for a job's child process."""
        return self.__name__

    def _given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> roles.Arguments:
        return inspect.signature(self._function).bind(*args, **kwargs).arguments

    @contextmanager
    def _authorised(self, actor: str, given: roles.Arguments) -> Iterator[None]:
        """Judge the actor now, and again as each transaction opens: a demotion stops a slow job."""
        from facegate.records import Roster

        at_hand = given.get("roster", _lent.get())
        opening = (
            Roster.open(given["state"], read_only=True) if at_hand is None else nullcontext(at_hand)
        )
        with opening as roster:

            def check() -> None:
                roles.authorise(roster, actor, self.grant, given)

            check()
            before = _granted.set(actor)
            try:
                with roster.vault.guarded(check):
                    yield
            finally:
                _granted.reset(before)


def operation(
    name: str,
    role: roles.Grant = None,
    *,
    says: str = "",
    locked: bool = True,
    takes_away: bool = False,
) -> Callable[[Callable[P, T]], Operation[P, T]]:
    """Declare an operation. With no `role`, only commands and services may run it.

    `says` confirms it. In braces, it may name an argument, the `result`, or the `person` as they
    were before. One that is not `locked` opens its own transaction, so that slow work holds up no
    other writer. One that `takes_away` access goes ahead of long jobs, and works on a full disk.
    """

    def declare(function: Callable[P, T]) -> Operation[P, T]:
        if name in OPERATIONS or "actor" not in function.__annotations__:
            raise TypeError(f"the operation {name} needs a name of its own, and an `actor`")
        OPERATIONS[name] = declared = Operation(function, name, role, says, locked, takes_away)
        return declared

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
def roster_at(state: Path) -> Iterator["Roster"]:
    """For an operation that takes a `state`: the roster that has been lent, or else its own."""
    from facegate.records import Roster

    with (
        Roster.open(state, wait=True)
        if (lent := _lent.get()) is None
        else nullcontext(lent) as roster
    ):
        yield roster


class _Sentence(Formatter):
    """`str.format`, with commas between the items of a list."""

    def format_field(self, value: Any, format_spec: str) -> str:
        listed = type(value) in (list, tuple)
        return ", ".join(map(str, value)) if listed else format(value, format_spec)
