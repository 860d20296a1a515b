"""The Flask application: its routes, and how it reports errors."""

from importlib import import_module
from inspect import getmembers
from pkgutil import iter_modules

from flask import Blueprint, Flask, Response, g, jsonify, make_response, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from facegate.daemon.client import DoorUnavailable
from facegate.errors import FacegateError
from facegate.operations.auth.administrators import MIN_PASSWORD
from facegate.operations.log import REMOVED
from facegate.operations.operation import reading_roles_from
from facegate.operations.roles import ForbiddenError
from facegate.records.versions import StaleError, version
from facegate.vault import VaultError
from facegate.web import pages, rest, views, wording
from facegate.web.auth import guard
from facegate.web.context import AppContext, session
from facegate.web.errors import UnconfirmedError
from facegate.web.kiosk import api, page
from facegate.web.rest import problems


class _Console(Flask):
    def dispatch_request(self) -> ResponseReturnValue:
        with reading_roles_from(self.extensions["facegate"].roster):
            return super().dispatch_request()


def create_app(site: AppContext) -> Flask:
    app = _Console(__name__)
    app.extensions["facegate"] = site
    app.config.update(MAX_CONTENT_LENGTH=guard.FORM_BYTES, MAX_FORM_PARTS=50)
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS, version=version)
    app.jinja_env.tests["removed"] = lambda name: name == REMOVED
    app.jinja_env.globals.update(take_outcome=_take_outcome, shortest_password=MIN_PASSWORD)
    for function in pages.may, pages.may_open, pages.may_post, wording.time_zone:
        app.add_template_global(function)
    app.before_request(guard.check_request)
    app.after_request(guard.protect)
    app.after_request(_hand_over_redirect)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(FacegateError, _our_error)
    app.register_error_handler(OSError, _system_error)
    found = [
        import_module(f"{package.__name__}.{each.name}")
        for package in (views, rest)
        for each in iter_modules(package.__path__)
    ]
    for module in (*found, page, api):
        for _, routes in getmembers(module, lambda each: isinstance(each, Blueprint)):
            app.register_blueprint(routes)
    return app


def _take_outcome() -> dict[str, str]:
    if not g.get("session") or guard.is_refresh():
        return {}
    outcome, session().outcome = session().outcome, {}
    return outcome


def _hand_over_redirect(response: Response) -> Response:
    if response.status_code == 303 and guard.is_scripted():
        response.status_code = 204
    return response


def _http_error(error: HTTPException) -> Response:
    message = error.description or error.name
    if isinstance(error, RequestEntityTooLarge):
        limit = (request.max_content_length or 0) / 2**20
        message = f"That is too many files, or over {limit:g} MB. Send less at a time."
    response = _problem(message, error.code or 500)
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def _our_error(error: FacegateError) -> Response:
    if request.path.startswith("/api/"):
        return problems.report(error)
    if isinstance(error, UnconfirmedError) and guard.is_scripted():
        return make_response(jsonify(error=str(error), question=True), 409)
    if isinstance(error, ForbiddenError):
        return _problem(wording.sentence(error), 403)
    if isinstance(error, StaleError):
        return _problem(wording.sentence(error), 409)
    unavailable = isinstance(error, DoorUnavailable | VaultError)
    return _problem(wording.sentence(error), 503 if unavailable else 400)


def _system_error(error: OSError) -> Response:
    return _problem(f"{error.strerror or error}. Check the disk, and try again.", 503)


def _problem(message: str, status: int) -> Response:
    if request.path.startswith("/api/"):
        return problems.problem(message, status)
    if guard.is_scripted():
        return make_response(jsonify(error=message), status)
    return make_response(render_template("error.html", message=message, status=status), status)
