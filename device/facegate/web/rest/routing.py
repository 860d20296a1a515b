"""Routes whose annotations say what they take and give. `openapi` describes them from the same.

    @routes.add("PATCH", "/people/<person_id>", people.update)
    def change_person(person_id: str, body: PersonChange, if_match: str) -> Person: ...

`body` is decoded from JSON and `query` from the query string. `if_match` is that header, which is
required unless it may be None. A result's `etag` is also sent as the ETag header.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, TypeVar, cast, get_type_hints

import msgspec
from flask import Blueprint, Response, request

from facegate.formats import fields
from facegate.formats.fields import Text as Text
from facegate.operations.operation import Operation
from facegate.operations.roles import Grant
from facegate.web.context import site, supplied
from facegate.web.pages import Needs, grant_of
from facegate.web.rest.problems import RequestError
from facegate.web.rest.retries import HEADER

View = TypeVar("View", bound=Callable[..., object])

PREFIX = "/api/v1"
MAX_PAGE = 100
_NOT_IN_BODY = ("roster", "state", "actor", "seen", "since")

Moment = Annotated[datetime, msgspec.Meta(tz=True)]
Limit = Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE)]


class RequestData(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A body or a query. A misspelt field is refused, never ignored."""

    def given(self, *but: str) -> Any:
        """The fields that were sent, by name."""
        fields = msgspec.structs.asdict(self).items()
        return {k: v for k, v in fields if v is not msgspec.UNSET and k not in but}


def optional_fields(changes: type, limited: dict[Any, Any]) -> type[RequestData]:
    """A body that may hold any key of a TypedDict. `limited` has stricter types to use."""
    declared = []
    for each in fields.keys(changes):
        kind = limited.get(each.kind, each.kind) | msgspec.UnsetType
        declared.append((each.name, kind | None if each.nullable else kind, msgspec.UNSET))
    return cast(
        type[RequestData], msgspec.defstruct(changes.__name__, declared, bases=(RequestData,))
    )


@dataclass(frozen=True)
class Route:
    """One method on one path. `grant` is None for the kiosk's routes, which have no roles."""

    method: str
    path: str
    grant: Grant
    status: int
    once: bool  # Whether it needs an Idempotency-Key, since doing it twice would do harm.
    opens: bool  # Whether it unlocks a door, so that a key is good for one try only.
    megabytes: int | None
    view: Callable[..., object]
    types: dict[str, Any]

    @property
    def replays(self) -> bool:
        """Whether it honours an Idempotency-Key."""
        return self.grant is not None and self.method != "GET"

    def __call__(self, **path: str) -> Response:
        if self.megabytes:
            request.max_content_length = self.megabytes * 2**20
        arguments = path | self._arguments()
        if self.once and HEADER not in request.headers:
            raise RequestError(
                f"this needs an {HEADER} header, so that a retry is not carried out again",
                "send a random one, and the same again only in a retry",
            )
        if self.replays and HEADER in request.headers:
            roster = site().roster if self.opens else None
            return site().retries.once(lambda: self._respond(self.view(**arguments)), roster)
        return self._respond(self.view(**arguments))

    def _arguments(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        try:
            if "query" in self.types or self.grant:
                query = msgspec.convert(
                    _query(), self.types.get("query", RequestData), strict=False
                )
                found |= {"query": query} if "query" in self.types else {}
            if "body" in self.types:
                text = request.get_data().decode("utf-8-sig")
                found["body"] = msgspec.json.decode(text, type=self.types["body"])
        except (msgspec.MsgspecError, UnicodeError) as error:
            raise RequestError(
                str(error)[:300],
                f"send the JSON and the query that {PREFIX}/openapi.json describes",
            ) from None
        if "if_match" in self.types:
            found["if_match"] = _if_match(required=self.types["if_match"] is str)
        return found

    def _respond(self, result: object) -> Response:
        if result is None:
            response = Response(status=204)
            del response.headers["Content-Type"]
            return response
        response = Response(msgspec.json.encode(result), self.status, mimetype="application/json")
        if etag := getattr(result, "etag", None):
            response.headers["ETag"] = etag
        return response


class Routes(Blueprint):
    """The routes about one subject."""

    def __init__(self, name: str) -> None:
        super().__init__(name, __name__, url_prefix=PREFIX)

    def add(
        self,
        method: str,
        path: str,
        needs: Needs | None,
        *,
        status: int = 200,
        once: bool = False,
        opens: bool = False,
        megabytes: int | None = None,
    ) -> Callable[[View], View]:
        """Declare a route, which needs a role, or that of the operation that it calls."""

        def declare(view: View) -> View:
            assert inspect.getdoc(view), "the first line of its docstring is its summary"
            assert grant_of(needs) or not needs, "no role may run this operation"
            types = get_type_hints(view, include_extras=True)
            grant = grant_of(needs)
            route = Route(method, path, grant, status, once, opens, megabytes, view, types)
            self.add_url_rule(path, view.__name__, route, methods=[method], merge_slashes=False)
            return view

        return declare

    def derive(
        self,
        method: str,
        path: str,
        operation: Operation[..., Any],
        name: str,
        *,
        body: str = "",
        find: Callable[..., object] | None = None,
        answer: Callable[..., object] | None = None,
        job: bool = False,
        **more: Any,
    ) -> None:
        """Declare a route that only calls an operation, whose docstring describes it.

        Its parameters come from the path, from If-Match (`seen`) and, if the schema is given a
        name, from the `body`. `find` raises a 404 beforehand, and `answer` reads the response in
        place of the operation's result. Both are given the parts of the path. A heavy operation is
        run as a `job`.
        """
        parameters = {field.name: field for field in fields.parameters(operation)}
        types = {"return": inspect.signature(answer or operation).return_annotation}
        if "seen" in parameters:
            types["if_match"] = str
        if body:
            sent: list[Any] = [
                (each.name, each.annotation, *{each.default} - {fields.REQUIRED})
                for each in parameters.values()
                if each.name not in _NOT_IN_BODY and f"{each.name}>" not in path
            ]
            types["body"] = msgspec.defstruct(body, sent, bases=(RequestData,), kw_only=True)

        def view(body: RequestData | None = None, if_match: str = "", **place: str) -> object:
            if find:
                find(**place)
            known = supplied() | place | {"seen": if_match} | (body.given() if body else {})
            given = {key: known[key] for key in parameters if key in known}
            if job:
                del given["roster"]  # The child process opens its own.
            result = site().jobs.run(operation, **given) if job else operation(**given)
            return answer(**place) if answer else result

        view.__name__, view.__doc__, view.__annotations__ = name, operation.__doc__, types
        self.add(method, path, operation, **more)(view)


def etag(version: str) -> str:
    return f'"{version}"'


def missing_if_match() -> RequestError:
    return RequestError(
        "this would overwrite something unseen", "read it first, and send its ETag as If-Match", 428
    )


def _if_match(*, required: bool) -> str | None:
    given = request.headers.get("If-Match")
    if given is None and required:
        raise missing_if_match()
    # A proxy that compresses marks an ETag as weak.
    return given and given.strip().removeprefix("W/").strip('"')


def _query() -> dict[str, str]:
    for name, values in request.args.lists():
        if len(values) > 1:
            raise RequestError(f"{name[:50]!r} is in the query more than once", "give it once")
    return request.args.to_dict()
