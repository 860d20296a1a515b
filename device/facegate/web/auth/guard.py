"""What every request must pass, and what every response carries.

A route needs a signed-in administrator with the role that it declares, unless it is named here as
needing something else. Anyone else is refused before the body of their request is read.
"""

import hmac
import ipaddress
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import TypeVar
from urllib.parse import quote, urlencode, urlsplit

from flask import Response, abort, current_app, g, redirect, request, url_for
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized
from werkzeug.wrappers import Response as BaseResponse

from facegate.operations import roles
from facegate.operations.auth import kiosk, tokens
from facegate.records.credentials import role_of
from facegate.web.context import site
from facegate.web.pages import OPEN_ENDPOINTS, grant_for
from facegate.web.server import caller_has_gone

T = TypeVar("T")
View = TypeVar("View", bound=Callable[..., object])

FORM_BYTES = 256 * 1024
SCREEN_COOKIE = "facegate-screen"

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def upload(megabytes: int, files: int) -> Callable[[View], View]:
    """Let a view take more than a plain form."""

    def mark(view: View) -> View:
        view.__dict__["upload"] = megabytes * 2**20, files
        return view

    return mark


def session_cookie() -> str:
    return "__Host-facegate" if request.is_secure else "facegate"


def is_refresh() -> bool:
    """Whether a page is fetching this by itself, with nobody at the keyboard."""
    return "refresh" in request.args


def is_scripted() -> bool:
    """Whether console.js sent this form, as it does so that a refused one keeps its fields."""
    return "X-Script" in request.headers


def check_request() -> BaseResponse | None:
    _check_host()
    changing = request.method not in ("GET", "HEAD", "OPTIONS")
    if changing:
        _check_origin()
    if request.path.startswith("/api/"):
        _check_token()
        return None
    if "Transfer-Encoding" in request.headers:  # The server would read a chunk of any size.
        abort(411)
    token = request.cookies.get(session_cookie(), "")
    g.session = site().sessions.find(token, active=not is_refresh())
    if request.endpoint in OPEN_ENDPOINTS:
        return None
    if request.blueprint == "screen":
        g.screen = kiosk.screen(site().roster, request.cookies.get(SCREEN_COOKIE, ""))
        if not (g.screen or g.session):
            abort(403, "This screen is not connected. Open a screen link from the console.")
        if not g.screen:
            _check_role(g.session.actor)
        return None
    if g.session is None:
        if changing or is_scripted():
            abort(403, "You are signed out. Reload the page and sign in again.")
        query = urlencode([pair for pair in request.args.items(True) if pair[0] != "refresh"])
        asked = quote(request.path) + (query and f"?{query}")
        return redirect(url_for("account.sign_in", next=None if asked == "/" else asked), 303)
    _check_role(g.session.actor)
    if changing:
        _check_form()
    return None


def while_wanted(steps: Generator[T]) -> Iterator[T]:
    """The steps of a check or an enrolment, which ends if its caller leaves or loses access."""
    with closing(steps):
        for step in steps:
            if caller_has_gone():
                abort(400, "The connection was closed, so the request has been ended.")
            check_request()
            yield step


def _check_role(actor: str) -> None:
    g.actor, g.role = actor, role_of(site().roster, actor)
    if request.endpoint:  # Otherwise there is no such route, which Flask goes on to say.
        roles.authorise(site().roster, actor, grant_for(request.endpoint), None)


def protect(response: Response) -> Response:
    # The kiosk's screen may show one application.
    framed = f" {g.framed}; frame-src {g.framed}" if "framed" in g else ""
    policy = f"{_POLICY}; connect-src 'self'{framed}"
    response.headers.update(_HEADERS | {"Content-Security-Policy": policy})
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    return response


def _check_host() -> None:
    """Refuse other names, which a web page could point at this machine (DNS rebinding)."""
    try:
        name = urlsplit(f"//{request.host}").hostname or ""
        known = name == "localhost" or (request.is_secure and name in site().names)
        known = known or ipaddress.ip_address(name).is_loopback or request.is_secure
    except ValueError:
        known = False
    if not known:
        abort(400, "The console does not answer to this name. Add it with --name, over TLS.")


def _check_origin() -> None:
    ours = f"{request.scheme}://{request.host}"
    source = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.headers.get("Origin", ours) != ours or source not in ("same-origin", "none"):
        abort(403, "This request came from another site, and was ignored.")


def _check_token() -> None:
    """The kiosk's routes take only a kiosk token, and the REST API's only an API token."""
    if request.blueprint == "api":
        g.application = kiosk.application(site().roster, _bearer())
        if g.application is None:
            raise _unauthorised("facegate kiosk add")
        return
    token = tokens.find(site().roster, _bearer())
    if request.blueprint in (None, "description"):
        if not (token or kiosk.application(site().roster, _bearer())):
            raise _unauthorised("facegate token add")
    elif token:
        _check_role(token.actor)
    else:
        raise _unauthorised("facegate token add")


def _bearer() -> str:
    given = request.authorization
    return (given.token or "") if given and given.type == "bearer" else ""


def _unauthorised(command: str) -> Unauthorized:
    return Unauthorized(
        "The token is missing, revoked or of another kind. "
        f"Send `Authorization: Bearer TOKEN`, with a token from `{command}`.",
        www_authenticate=WWWAuthenticate("bearer"),
    )


def _check_form() -> None:
    view = current_app.view_functions.get(request.endpoint or "")
    if limits := getattr(view, "upload", None):
        request.max_content_length, files = limits
        request.max_form_parts += files
    sent = request.form.get("csrf", "")
    if not hmac.compare_digest(sent.encode(), g.session.csrf.encode()):
        abort(403, "This form is from an earlier sign-in. Reload the page and try again.")
