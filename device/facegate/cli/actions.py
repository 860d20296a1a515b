"""Commands whose arguments are derived from an operation's or a function's signature.

    def people_command(parser: ArgumentParser) -> None:
        actions = Actions(parser)
        actions.add("suspend", people.suspend)  # Prints the operation's sentence.
        actions.add("list", _list)  # Prints for itself, and may return an exit status.

Parameters before the `*` are positional arguments, and those after it are options. The first line
of the docstring is the help. See `operations.operation` for the parameters that are supplied.
A function that takes `args` gets the parsed arguments too, for options that are added by hand.
One that takes `ask_passphrase` gets the option `--passphrase-file`, and calls it with `new`.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from facegate.cli.shared import actor, ask_secret, open_roster
from facegate.errors import FacegateError
from facegate.files import decode_text, read_limited
from facegate.formats import fields
from facegate.formats.fields import REQUIRED, Field, Option
from facegate.operations.operation import Operation

if TYPE_CHECKING:
    from facegate.records import Roster

Json = Annotated[bool, Option("print JSON")]
CONFIG = "the door.toml to go by, where a running door does not do the work"
Config = Annotated[Path | None, Option(CONFIG, "FILE")]
AskPassphrase = Callable[..., str]
Then = Callable[["Roster", Any], None]

_SUPPLIED = ("roster", "state", "actor", "args", "ask_passphrase", "seen", "since")
_PASSPHRASE = "take the passphrase from the first line of a file, instead of asking for it"
_MAX_FILE_BYTES = 2**20
_Parser = argparse.ArgumentParser


class Actions:
    """The actions of one command, such as `list` and `add`. One may be the `default`."""

    def __init__(self, parser: _Parser) -> None:
        self._parser = parser
        self._actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def add(
        self,
        word: str,
        function: Callable[..., object],
        *,
        then: Then | None = None,
        aliases: Sequence[str] = (),
        default: bool = False,
    ) -> _Parser:
        line = (function.__doc__ or "").partition("\n")[0].removesuffix(".")
        summary = line[:1].lower() + line[1:] + (" (the default)" if default else "")
        parser = self._actions.add_parser(word, aliases=aliases, help=summary, description=summary)
        derive(parser, function, then)
        if default:
            self._actions.required = False
            self._parser.set_defaults(**vars(parser.parse_args([])))
        return parser


def derive(parser: _Parser, function: Callable[..., object], then: Then | None = None) -> None:
    """Give a parser a function's arguments, and have it call that. `then` gets the result."""
    parameters = {field.name: field for field in fields.parameters(function)}
    asked = [field for name, field in parameters.items() if name not in _SUPPLIED]
    for field in asked:
        if field.name == "person_id":
            parser.add_argument("person_id", metavar="name", help="their name or external ID")
        elif not field.option.secret:
            _add_argument(parser, field, required=field.default is REQUIRED)
    if "ask_passphrase" in parameters:
        parser.add_argument("--passphrase-file", type=Path, metavar="FILE", help=_PASSPHRASE)

    def run(args: argparse.Namespace) -> int:
        with open_roster(args) if "roster" in parameters else nullcontext() as roster:
            supplied = {"roster": roster, "state": args.state, "actor": actor(), "args": args}
            supplied["ask_passphrase"] = partial(_passphrase, args)
            if roster is not None:  # Before any question, at which the user may linger.
                supplied["since"] = roster.revision
                if "person_id" in parameters:
                    args.person_id = roster.named(args.person_id).id
            given = {name: supplied[name] for name in parameters if name in supplied}
            given |= _read(args, asked)
            if not isinstance(function, Operation):
                status = function(**given)
                return status if isinstance(status, int) else 0
            result, sentence = function.confirmed(**given)
            if sentence:
                print(sentence)
            if then and roster is not None:
                then(roster, result)
        return 0

    parser.set_defaults(run=run)


def add_options(parser: "argparse._ActionsContainer", changes: type) -> None:
    """Add an option for each key of a TypedDict. A switch also has its `--no-` form."""
    for field in fields.keys(changes):
        _add_argument(parser, field, required=False)


def given_options(args: argparse.Namespace, changes: type) -> Any:
    """The TypedDict that the options of `add_options` give. `none` clears what can be empty."""
    return _read(args, fields.keys(changes), none="none")


def _add_argument(parser: "argparse._ActionsContainer", field: Field, *, required: bool) -> None:
    option = field.option
    how: dict[str, Any] = {"help": option.help}
    if field.kind is bool:
        both = field.default is not False
        how["action"] = argparse.BooleanOptionalAction if both else "store_true"
    elif field.choices:
        how |= {"choices": field.choices, "type": str.lower}
    if option.metavar:
        how["metavar"] = option.metavar
    if field.by_name or option.flag:
        flag = option.flag or f"--{field.name.replace('_', '-')}"
        how |= {"action": "append"} if option.repeated else {}
        parser.add_argument(flag, dest=field.name, required=required, **how)
    else:
        counts = ("+", "*") if field.many else (None, "?")
        parser.add_argument(field.name, nargs=counts[not required], **how)


def _read(
    args: argparse.Namespace, asked: Iterable[Field], none: str | None = None
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for field in asked:
        clears = field.option.none or (none if field.nullable or field.many else None)
        if field.option.secret:
            given[field.name] = ask_secret(field.option.metavar or field.name, new=False)
        elif isinstance(text := getattr(args, field.name), bool):
            given[field.name] = text
        elif text and field.option.file:
            given[field.name] = _file_text(Path(text), f"a {field.name}")
        elif isinstance(text, str) and text.lower() == clears:
            given[field.name] = None if field.nullable else []
        elif text not in (None, []):
            given[field.name] = field.parse(text)
            if given[field.name] == [] and clears:  # Perhaps a script's variable was not set.
                raise FacegateError(f"no {field.name} were given", f"to clear them, say `{clears}`")
    return given


def _passphrase(args: argparse.Namespace, *, new: bool) -> str:
    if path := args.passphrase_file:
        text = _file_text(path, "a passphrase file")
        return text.splitlines()[0] if text else ""
    return ask_secret("passphrase", new=new)


def _file_text(path: Path, what: str) -> str:
    return decode_text(read_limited(path, _MAX_FILE_BYTES, what), path)
