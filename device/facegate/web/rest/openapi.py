"""The OpenAPI description of every route under /api/v1, made from their types.

`python -m scripts.write_openapi` renews the copy in the docs.
"""

import inspect
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import msgspec
from flask import Flask, current_app

from facegate.operations.roles import least_role
from facegate.web.kiosk.assertions import AssertionClaims
from facegate.web.rest import retries
from facegate.web.rest.problems import MEANINGS, Problem
from facegate.web.rest.routing import PREFIX, Route, Routes

routes = Routes("description")

Json = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_PATH_PART = re.compile(r"<(?:\w+:)?(\w+)>")
_TOKENS = {"token": "facegate token add NAME --role ROLE", "kiosk": "facegate kiosk add NAME"}


@routes.add("GET", "/openapi.json", None)
def description() -> Json:
    """This description. Either kind of token may read it."""
    return describe(current_app._get_current_object())  # type: ignore[attr-defined]


@lru_cache(1)
def describe(app: Flask) -> Json:
    typed = {name: view for name, view in app.view_functions.items() if isinstance(view, Route)}
    kinds = {r.types.get(part) for r in typed.values() for part in ("body", "return")}
    types = [Problem, AssertionClaims, *sorted(kinds - {None, type(None)}, key=str)]
    references, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE)
    schema_of = dict(zip(types, references, strict=True))
    paths: dict[str, Json] = {}
    for endpoint, route in typed.items():
        methods = paths.setdefault(_PATH_PART.sub(r"{\1}", route.path), {})
        methods[route.method.lower()] = _operation(endpoint, route, schema_of)
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "facegate",
            "version": "1",
            "description": "Run a site's doors and people, and ask a kiosk who is at its camera.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        "servers": [{"url": PREFIX}],
        "paths": {path: dict(sorted(each.items())) for path, each in sorted(paths.items())},
        "components": {
            "securitySchemes": {
                name: {"type": "http", "scheme": "bearer", "description": f"From `{command}`."}
                for name, command in _TOKENS.items()
            },
            "responses": {
                "Error": {"description": "What is wrong, and what to do."}
                | _json(schema_of[Problem])
            },
            "schemas": dict(sorted(schemas.items())),
        },
    }


def _operation(endpoint: str, route: Route, schema_of: dict[Any, Json]) -> Json:
    summary, _, more = (inspect.getdoc(route.view) or "").partition("\n\n")
    if route.grant:
        more = f"{more} Least role: {least_role(route.grant)}."
    subject, _, name = endpoint.removeprefix("rest_").partition(".")
    tokens = ["token"] if route.grant else _TOKENS if subject == "description" else ["kiosk"]
    described: Json = {
        "operationId": name,
        "tags": [subject if route.grant else "kiosk"],
        "summary": summary.removesuffix("."),
        "description": " ".join(more.split()),
        "security": [{token: []} for token in tokens],
        "parameters": list(_parameters(route)),
        "requestBody": "body" in route.types
        and {"required": True} | _json(schema_of[route.types["body"]]),
        "responses": _success(route, schema_of)
        | {
            str(status): {"$ref": "#/components/responses/Error", "description": MEANINGS[status]}
            for status in _failures(route)
        },
    }
    return {key: value for key, value in described.items() if value}


def _parameters(route: Route) -> Iterable[Json]:
    def parameter(name: str, place: str, required: bool, schema: Json) -> Json:
        return {"name": name, "in": place, "required": required, "schema": schema}

    for name in _PATH_PART.findall(route.path):
        yield parameter(name, "path", True, {"type": "string", "minLength": 1})
    if query := route.types.get("query"):
        for name, schema in msgspec.json.schema(query)["$defs"][query.__name__][
            "properties"
        ].items():
            yield parameter(name, "query", False, schema)
    if "if_match" in route.types:
        yield parameter("If-Match", "header", route.types["if_match"] is str, {"type": "string"})
    if route.replays:
        schema = {"type": "string", "pattern": retries.KEY_PATTERN}
        yield parameter(retries.HEADER, "header", route.once, schema)


def _success(route: Route, schema_of: dict[Any, Json]) -> Json:
    if (result := route.types["return"]) is type(None):
        return {"204": {"description": "Done."}}
    return {str(route.status): {"description": "The answer."} | _json(schema_of[result])}


def _failures(route: Route) -> list[int]:
    applies = {
        404: "<" in route.path,
        409: route.replays,
        410: route.path == "/events",
        412: "if_match" in route.types,
        413: route.method != "GET",
        422: route.grant is not None or "body" in route.types,
        428: "if_match" in route.types,
    }
    return [status for status in MEANINGS if applies.get(status, True)]


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
