"""The console's routes. Each names the role or the operation that it needs, or else is denied.

    routes = Pages("people", "/people")

    @routes.page("/<person_id>", VIEWER)
    def show(person_id: str) -> str: ...

    routes.derive("/<person_id>/cards", people.add_card, "add_card", then=".show")

This turns a request away early, and lets pages hide what a role cannot do. It is the operation
that has the last word on a change.
"""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from flask import Blueprint, current_app, g, request
from werkzeug.wrappers import Response as Redirect

from facegate.formats import fields
from facegate.operations import roles
from facegate.operations.operation import OPERATIONS, Operation
from facegate.web import forms
from facegate.web.context import actor, site, supplied

T = TypeVar("T")
View = TypeVar("View", bound=Callable[..., Any])
Needs = roles.Role | Operation[..., Any]

OPEN_ENDPOINTS = frozenset({"static", "account.sign_in", "account.set_up", "screen.enter"})


class Pages(Blueprint):
    """The pages and forms about one subject."""

    def __init__(self, name: str, prefix: str | None = None) -> None:
        super().__init__(name, __name__, url_prefix=prefix)

    def page(self, path: str, needs: Needs) -> Callable[[View], View]:
        """Declare a view that answers GET."""
        return self._route("GET", path, needs)

    def form(self, path: str, needs: Needs) -> Callable[[View], View]:
        """Declare a view that takes a form, where `derive` does not do."""
        return self._route("POST", path, needs)

    def derive(self, path: str, operation: Operation[..., Any], name: str, *, then: str) -> None:
        """Take a form whose fields are an operation's parameters, and confirm it on page `then`."""

        def view(**place: str) -> Redirect:
            _, sentence = submit(operation, **place)
            [rule] = current_app.url_map.iter_rules(self.name + then if then[0] == "." else then)
            return forms.done(sentence, then, **{part: place[part] for part in rule.arguments})

        view.__name__ = name
        self.form(path, operation)(view)

    def _route(self, method: str, path: str, needs: Needs) -> Callable[[View], View]:
        def declare(view: View) -> View:
            view.__dict__["grant"] = grant_of(needs)
            self.add_url_rule(path, view_func=view, methods=[method])
            return view

        return declare


def submit(operation: Operation[..., T], **place: str) -> tuple[T, str]:
    """Run an operation on the parts of the path and the form's fields. See its `confirmed`."""
    if "person_id" in place:
        forms.find_person(place["person_id"])
    known = supplied() | place | {"seen": forms.seen()}
    given = {
        field.name: known[field.name] if field.name in known else forms.value(field)
        for field in fields.parameters(operation)
    }
    return operation.confirmed(**given)


def grant_of(needs: Needs | None) -> roles.Grant:
    return needs.grant if isinstance(needs, Operation) else needs


def grant_for(endpoint: str) -> roles.Grant:
    """What a page or a REST route needs. No role has the grant of one that does not say."""
    return getattr(current_app.view_functions.get(endpoint), "grant", None)


def may(operation: str, **given: object) -> bool:
    """For pages: whether the administrator may run an operation, with any arguments `given`."""
    if not given:
        return roles.allows(g.get("role"), OPERATIONS[operation].grant)
    try:
        roles.authorise(site().roster, actor(), OPERATIONS[operation].grant, given)
    except roles.ForbiddenError:
        return False
    return True


def may_open(endpoint: str) -> bool:
    return endpoint in OPEN_ENDPOINTS or roles.allows(g.get("role"), grant_for(endpoint))


def may_post(url: str) -> bool:
    """Whether to show a form that posts here."""
    routes = current_app.url_map.bind(request.host)
    return may_open(routes.match(unquote(urlsplit(url).path), "POST")[0])
